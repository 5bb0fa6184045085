"""Recordings of format 1, which knew a file by samples of its bytes.

Their files are not opened for an upgrade. Each learns the digest of its sound when a new or changed file
turns out to hold it: by the samples and the modification time, or else by the energy envelope.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from voxseek.errors import AudioGone, TooLarge, TooLong, UnreadableAudio
from voxseek.services.ingest.examining import Sound, with_same_envelope
from voxseek.services.shared.core import Core
from voxseek.services.shared.sources import is_unchanged
from voxseek.store import earlier_sounds, files, places, recordings, transcripts
from voxseek.store.database import Row

_LENGTH_SLACK_SECONDS = 0.5
_MOST_COMPARED = 50


class Format1Recordings:
    def __init__(self, core: Core, is_there: Callable[[Row], bool]) -> None:
        self._core, self._is_there = core, is_there
        self._lost: dict[int, int | None] = {}

    def learn_digests(self, sounds: Sequence[Sound]) -> None:
        with self._core.database.read() as connection:
            known = {row.digest for row in files.with_digests(connection, [one.digest for one in sounds])}
            earlier = earlier_sounds.with_digests(connection, [one.sampled_digest for one in sounds])
        learnt = {key: sound.digest for sound in sounds if self._rows for key in self._holding(sound)}
        returned = [one for one in sounds if one.sampled_digest in earlier and one.digest not in known]
        if learnt or returned:
            with self._core.database.write() as connection:
                for row in files.whole(connection, list(learnt)):
                    if row.digest == self._rows[row.key].digest:
                        recordings.update(connection, row.key, digest=learnt[row.key])
                        transcripts.change_digest(connection, row.key, row.digest, learnt[row.key])
                for sound in returned:
                    earlier_sounds.change_digest(connection, sound.sampled_digest, sound.digest)

    @cached_property
    def _rows(self) -> dict[int, Row]:
        with self._core.database.read() as connection:
            return {row.key: row for row in files.of_format_1(connection)}

    @cached_property
    def _by_length(self) -> list[tuple[float, int]]:
        return sorted((row.seconds, row.key) for row in self._rows.values() if row.seconds)

    def _holding(self, sound: Sound) -> list[int]:
        """The recordings whose sound this is."""
        with self._core.database.read() as connection:
            alike = [row.key for row in files.with_digests(connection, [sound.sampled_digest])]
            known = places.of_recordings(connection, alike)
            here = [place.recording_key for place in places.at(connection, [sound.file.path]).values()]
        if any(is_unchanged(place, sound.file) for place in known):
            return [key for key in alike if key in self._rows]
        keys = [key for key in [*alike, *here, *self._lost_like(sound)] if key in self._rows]
        with self._core.database.read() as connection:
            envelopes = recordings.read_envelopes(connection, keys[:_MOST_COMPARED])
        found = [key for key in alike if key in self._rows and not self._rows[key].seconds]
        if envelopes:
            with suppress(
                AudioGone, TooLarge, TooLong, UnreadableAudio
            ):  # Its job will meet it, and name it.
                found += self._core.decoder.call(with_same_envelope, sound.file, envelopes)
        return found

    def _lost_like(self, sound: Sound) -> list[int]:
        """Recordings of this length whose file is gone, the nearest in size first. It may be retagged."""
        first, last = (
            bisect(self._by_length, ((sound.seconds or 0) + side * _LENGTH_SLACK_SECONDS,))
            for side in (-1, 1)
        )
        keys = [key for _, key in self._by_length[first:last]]
        if unasked := [key for key in keys if key not in self._lost]:
            known = defaultdict(list)
            with self._core.database.read() as connection:
                for place in places.of_recordings(connection, unasked):
                    known[place.recording_key].append(place)
            for key in unasked:
                size = max((place.size for place in known[key]), default=0)
                self._lost[key] = None if any(map(self._is_there, known[key])) else size
        sizes = {key: size for key in keys if (size := self._lost[key]) is not None}
        return sorted(sizes, key=lambda key: abs(sizes[key] - sound.file.size))
