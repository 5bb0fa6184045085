"""Verdicts on files, from a decoder that may crash or hang, or from an earlier run."""

import json
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from voxseek.errors import UnreadableAudio
from voxseek.runtime.sandbox import Decoder
from voxseek.services.ingest.probing import Refused, Sound, look_into
from voxseek.services.ingest.walking import LeftOut
from voxseek.services.shared.local_files import File
from voxseek.store.audio import private
from voxseek.store.recordings import path_digest


class Examiner:
    """Remembers what it refused in a cache file, so that the next run need not open those files again."""

    def __init__(self, decoder: Decoder, cache: Path) -> None:
        self._decoder = decoder
        self._notes = cache / f"refused-{version('voxseek')}.jsonl"  # A new version may read more formats.
        self._refused: dict[str, tuple[str, bool]] = {}
        with suppress(FileNotFoundError), self._notes.open("rb") as notes:
            for line in notes:
                with suppress(ValueError):  # A kill can cut a line short.
                    state, reason, failed = json.loads(line)
                    self._refused[state] = (reason, failed)

    def refused_before(self, file: File) -> LeftOut | None:
        verdict = self._refused.get(_state(file))
        return LeftOut(file.path, *verdict) if verdict else None

    def examine(self, files: Sequence[File]) -> list[Sound | LeftOut]:
        found: list[Sound | Refused | LeftOut] = []
        while rest := files[len(found) :]:
            try:
                with closing(self._decoder.stream(look_into, rest)) as verdicts:
                    for verdict in verdicts:
                        found.append(verdict)
            except UnreadableAudio as error:  # The decoder crashed or hung on the next file.
                found += [LeftOut(file.path, str(error), True) for file in files[len(found) :][:1]]
        self._note([verdict for verdict in found if isinstance(verdict, Refused)])
        return [verdict.left_out if isinstance(verdict, Refused) else verdict for verdict in found]

    def _note(self, refused: Sequence[Refused]) -> None:
        if refused:
            self._notes.parent.mkdir(mode=0o700, exist_ok=True)
            lines = (json.dumps([_state(file), why.reason, why.failed]) for file, why in refused)
            with open(self._notes, "ab", opener=private) as notes:
                notes.write("".join(f"\n{line}" for line in lines).encode())


def _state(file: File) -> str:
    return path_digest(b"%d:%d:%s" % (file.size, file.changed, file.path))[:32]
