"""An archive over HTTP, with the method names of `Archive`."""

import os
import re
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date
from pathlib import PurePath
from typing import Any, BinaryIO, Self, TypeVar, Unpack
from urllib.parse import quote, unquote, urlencode

import httpx

from voxseek import results
from voxseek.audio.formats.headerless import HEAD_BYTES, header_for, with_header
from voxseek.errors import InvalidInput, TooLarge, Unavailable, VoxseekError, error_from
from voxseek.exports.export import Export
from voxseek.inputs import (
    AppearanceExportOptions,
    AppearanceOptions,
    Audio,
    BulkChange,
    BulkUpdateOptions,
    CompanionOptions,
    Document,
    Filter,
    FilterOptions,
    GivenMetadata,
    GivenMetadataChange,
    HitExportOptions,
    IdentifyOptions,
    ListingOptions,
    PartOptions,
    RecurringOptions,
    SearchOptions,
    TalkTimeOptions,
    TurnChangeOptions,
    TurnExportOptions,
    When,
    binary_file,
    checked_name,
    existing_file,
    file_name,
    whole_clip,
    whole_document,
)

R = TypeVar("R", bound=results.Result)

_BUSY_SECONDS = 60
_QUERY_LENGTH = 60_000  # httpx and the server stop at 64 KiB.


class Client:
    """`url` and `key` default to VOXSEEK_URL and VOXSEEK_API_KEY. Errors are those of `Archive`."""

    def __init__(
        self, url: str | None = None, *, key: str | None = None, timeout: float | None = None
    ) -> None:
        url = url or os.environ.get("VOXSEEK_URL") or "http://127.0.0.1:8000"
        key = (key or os.environ.get("VOXSEEK_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):  # httpx would quote it in its error.
            raise InvalidInput("The API key holds characters that no key has.")
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=10),
            # Voices meant for this machine must not travel through a proxy from the environment.
            trust_env=httpx.URL(url).host not in ("127.0.0.1", "localhost", "::1"),
        )

    def add(
        self,
        audio: Audio,
        *,
        name: str | None = None,
        id: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadata | None = None,
        wait: bool = True,
    ) -> results.Recording:
        options = {
            "name": name or file_name(audio),
            "id": id,
            "recorded_at": recorded_at,
            "metadata": metadata,
            "wait": wait,
        }
        return self._ask(results.Recording, "POST", ["recordings"], options, audio=audio)

    def recording(self, recording_id: str) -> results.Recording:
        return self._ask(results.Recording, "GET", ["recordings", recording_id])

    def recordings(self, **options: Unpack[ListingOptions]) -> results.RecordingPage:
        return self._ask(results.RecordingPage, "GET", ["recordings"], options)

    def update(
        self,
        recording_id: str,
        *,
        name: str | None = None,
        recorded_at: When | None = None,
        metadata: GivenMetadataChange | None = None,
    ) -> results.Recording:
        change = {"name": name, "recorded_at": recorded_at, "metadata": dict(metadata or {})}
        return self._ask(results.Recording, "PATCH", ["recordings", recording_id], json=_given(change))

    def update_matching(self, **options: Unpack[BulkUpdateOptions]) -> results.Affected:
        wanted = dict(options)
        change = BulkChange.checked(**{name: wanted.pop(name, None) for name in BulkChange.model_fields})
        body = change.model_dump(mode="json", exclude_unset=True)
        return self._ask(results.Affected, "PATCH", ["recordings"], wanted, json=body)

    def metadata_in_use(
        self, key: str | None = None, *, part: str | None = None, limit: int = 20
    ) -> results.MetadataInUse:
        return self._ask(
            results.MetadataInUse, "GET", ["metadata"], {"key": key, "part": part, "limit": limit}
        )

    def retry(self, recording_id: str | None = None) -> results.Affected:
        return self._ask(results.Affected, "POST", ["retries"], {"recording": recording_id})

    def excerpt(self, recording_id: str, **options: Unpack[PartOptions]) -> bytes:
        return self._send("GET", ["recordings", recording_id, "audio"], options)

    def waveform(self, recording_id: str, *, count: int = 1000) -> results.Waveform:
        return self._ask(results.Waveform, "GET", ["recordings", recording_id, "waveform"], {"count": count})

    def refusals(self, *, cursor: str | None = None, limit: int = 100) -> results.RefusalPage:
        return self._ask(results.RefusalPage, "GET", ["refusals"], {"cursor": cursor, "limit": limit})

    def dismiss_refusal(self, refusal_id: str) -> None:
        self._send("DELETE", ["refusals", refusal_id])

    def dismiss_refusals(self) -> results.Dismissed:
        return self._ask(results.Dismissed, "DELETE", ["refusals"])

    def erase(self, recording_id: str) -> None:
        self._send("DELETE", ["recordings", recording_id])

    def erase_matching(self, *, dry_run: bool = True, **options: Unpack[FilterOptions]) -> results.Affected:
        return self._ask(results.Affected, "POST", ["erasures"], {**options, "dry_run": dry_run})

    def turns(self, recording_id: str) -> results.Turns:
        return self._ask(results.Turns, "GET", ["recordings", recording_id, "turns"])

    def all_turns(
        self, *, cursor: str | None = None, limit: int = 25, **options: Unpack[FilterOptions]
    ) -> results.TurnPage:
        return self._ask(results.TurnPage, "GET", ["turns"], {**options, "cursor": cursor, "limit": limit})

    def replace_turns(
        self, recording_id: str, turns: Document, *, names: bool = False, wait: bool = True
    ) -> results.Turns:
        path, options = ["recordings", recording_id, "turns"], {"names": names, "wait": wait}
        return self._ask(results.Turns, "PUT", path, options, audio=whole_document(turns))

    def change_turns(
        self, recording_id: str, *, wait: bool = True, **options: Unpack[TurnChangeOptions]
    ) -> results.Turns:
        path = ["recordings", recording_id, "turns"]
        return self._ask(results.Turns, "PATCH", path, {"wait": wait}, json=_given(options))

    def set_transcript(self, recording_id: str, transcript: Document) -> results.TranscriptSummary:
        path = ["recordings", recording_id, "transcript"]
        return self._ask(results.TranscriptSummary, "PUT", path, audio=whole_document(transcript))

    def erase_transcript(self, recording_id: str) -> None:
        self._send("DELETE", ["recordings", recording_id, "transcript"])

    def search(self, audio: Audio | None = None, **options: Unpack[SearchOptions]) -> results.SearchResult:
        return self._ask(results.SearchResult, "POST", ["search"], options, audio=audio)

    def identify(self, audio: Audio | None = None, **options: Unpack[IdentifyOptions]) -> results.Identified:
        return self._ask(results.Identified, "POST", ["identify"], options, audio=audio)

    def compare(self, first: Audio, second: Audio) -> results.Comparison:
        clips = {
            field: with_header(file_name(clip), whole_clip(clip))
            for field, clip in (("first", first), ("second", second))
        }
        return self._ask(results.Comparison, "POST", ["compare"], files=clips)

    def recurring(self, **options: Unpack[RecurringOptions]) -> results.Recurring:
        return self._ask(results.Recurring, "GET", ["recurring"], options)

    def person(self, person_id: str, *, max_voices: int = 100) -> results.Person:
        return self._ask(results.Person, "GET", ["people", person_id], {"max_voices": max_voices})

    def review(
        self, *, speaker: str | None = None, cursor: str | None = None, limit: int = 20
    ) -> results.ReviewQueue:
        options = {"speaker": speaker, "cursor": cursor, "limit": limit}
        return self._ask(results.ReviewQueue, "GET", ["review"], options)

    def confirm_matches(self, name: str) -> results.Confirmed:
        return self._ask(results.Confirmed, "POST", ["speakers", name, "confirm"])

    def appearances(self, **options: Unpack[AppearanceOptions]) -> results.Appearances:
        return self._ask(results.Appearances, "GET", ["appearances"], options)

    def talk_time(self, **options: Unpack[TalkTimeOptions]) -> results.TalkTime:
        return self._ask(results.TalkTime, "GET", ["talk-time"], options)

    def companions(self, **options: Unpack[CompanionOptions]) -> results.Companions:
        return self._ask(results.Companions, "GET", ["companions"], options)

    def export_appearances(self, **options: Unpack[AppearanceExportOptions]) -> Export:
        return self._download("GET", ["appearances"], options)

    def export_talk_time(self, **options: Unpack[TalkTimeOptions]) -> Export:
        return self._download("GET", ["talk-time"], {**options, "format": "csv"})

    def export_companions(self, **options: Unpack[CompanionOptions]) -> Export:
        return self._download("GET", ["companions"], {**options, "format": "csv"})

    def export_clips(self, **options: Unpack[AppearanceOptions]) -> Export:
        return self._download("GET", ["appearances", "clips"], options)

    def export_turns(self, recording_id: str | None = None, **options: Unpack[TurnExportOptions]) -> Export:
        path = ["turns"] if recording_id is None else ["recordings", recording_id, "turns"]
        return self._download("GET", path, {"format": "json", **options})

    def export_hits(
        self, audio: Audio | None = None, *, name: str | None = None, **options: Unpack[HitExportOptions]
    ) -> Export:
        name = name or (None if audio is None else file_name(audio))
        return self._download("POST", ["search"], {"format": "csv", "name": name, **options}, audio)

    def voice_model(self, voice_id: str) -> bytes:
        return self._send("GET", ["voices", voice_id, "model"])

    def enrol(
        self,
        name: str,
        audio: Audio | None = None,
        *,
        voice: str | Sequence[str] | None = None,
        title: str | None = None,
        **options: Unpack[PartOptions],
    ) -> results.Enrolled:
        return self._ask(
            results.Enrolled,
            "POST",
            ["speakers", name, "samples"],
            {**options, "voice": voice, "title": title or (file_name(audio) if audio else None)},
            audio=audio,
        )

    def reject(self, name: str, *, voice: str) -> results.Speaker:
        return self._ask(results.Speaker, "POST", ["speakers", name, "rejections"], {"voice": voice})

    def remove_sample(self, name: str, sample_id: str) -> results.Speaker:
        return self._ask(results.Speaker, "DELETE", ["speakers", name, "samples", sample_id])

    def speaker(self, name: str) -> results.Speaker:
        return self._ask(results.Speaker, "GET", ["speakers", name])

    def speakers(
        self, *, name: str | None = None, cursor: str | None = None, limit: int = 100
    ) -> results.SpeakerPage:
        options = {"name": name, "cursor": cursor, "limit": limit}
        return self._ask(results.SpeakerPage, "GET", ["speakers"], options)

    def sample_audio(self, name: str, sample_id: str) -> bytes:
        return self._send("GET", ["speakers", name, "samples", sample_id, "audio"])

    def update_speaker(
        self,
        name: str,
        *,
        new_name: str | None = None,
        ignored: bool | None = None,
        watch: float | None = None,
    ) -> results.Speaker:
        change = {"name": new_name, "ignored": ignored, "watch": watch}
        return self._ask(results.Speaker, "PATCH", ["speakers", name], json=_given(change))

    def merge_speakers(self, name: str, *, into: str) -> results.Speaker:
        return self._ask(results.Speaker, "POST", ["speakers", name, "merge"], {"into": into})

    def forget(self, name: str) -> None:
        self._send("DELETE", ["speakers", name])

    def speaker_model(self, name: str) -> bytes:
        return self._send("GET", ["speakers", name, "model"])

    def feed(
        self,
        *,
        cursor: str | None = None,
        limit: int = 100,
        speaker: str | None = None,
        newest_first: bool = False,
    ) -> results.Feed:
        return self._ask(
            results.Feed,
            "GET",
            ["feed"],
            {"cursor": cursor, "limit": limit, "speaker": speaker, "newest_first": newest_first},
        )

    def status(self) -> results.Status:
        return self._ask(results.Status, "GET", ["status"])

    def audit(self, *, cursor: str | None = None, limit: int = 100) -> results.AuditPage:
        return self._ask(results.AuditPage, "GET", ["audit"], {"cursor": cursor, "limit": limit})

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _ask(
        self,
        kind: type[R],
        method: str,
        path: list[str],
        options: Mapping[str, Any] | None = None,
        **body: Any,
    ) -> R:
        return kind.model_validate_json(self._send(method, path, options, **body))

    def _send(
        self,
        method: str,
        path: list[str],
        options: Mapping[str, Any] | None = None,
        audio: Audio | None = None,
        **body: Any,
    ) -> bytes:
        return b"".join(self._body(self._open(method, path, options, audio, **body)))

    def _download(
        self, method: str, path: list[str], options: Mapping[str, Any], audio: Audio | None = None
    ) -> Export:
        reply = self._open(method, path, options, audio)
        named = re.search("UTF-8''(.+)", reply.headers.get("content-disposition", ""))
        filename = PurePath(unquote(named[1])).name if named else f"{path[-1]}.json"
        return Export(filename, reply.headers["content-type"].partition(";")[0], self._body(reply))

    def _body(self, reply: httpx.Response) -> Generator[bytes, None, None]:
        try:
            with closing(reply):
                yield from reply.iter_bytes()
        except httpx.TransportError as error:
            raise Unavailable(f"The answer from {self._http.base_url} broke off: {error}") from error

    def _open(
        self,
        method: str,
        path: list[str],
        options: Mapping[str, Any] | None,
        audio: Audio | None,
        **body: Any,
    ) -> httpx.Response:
        """A successful reply, whose body is yet to be read."""
        url = "/v1/" + "/".join(quote(checked_name(step), safe="") for step in path)
        params = _given(options or {})
        # In a URL, None or True would pass for text.
        labels = Filter.checked(metadata=params.pop("metadata", None), contains=params.pop("contains", None))
        params |= {f"meta.{key}": values for key, values in labels.metadata.items()}
        params |= {f"contains.{key}": parts for key, parts in labels.contains.items()}
        if len(urlencode(params, doseq=True)) > _QUERY_LENGTH:
            raise TooLarge("The metadata is too long for a URL. Leave it out, then set it with `update`.")
        deadline = time.monotonic() + _BUSY_SECONDS
        is_pipe = isinstance(audio, (str, os.PathLike)) and not existing_file(audio).is_file()
        repeatable = not (is_pipe or hasattr(audio, "read"))
        while True:
            with _content(b"" if audio is None else audio) as content:
                try:
                    request = self._http.build_request(
                        method, url, params=params, content=content or None, **body
                    )
                    if (reply := self._http.send(request, stream=True)).is_success:
                        return reply
                    reply.read()
                except httpx.TransportError as error:
                    raise Unavailable(f"No answer from {self._http.base_url}: {error}") from error
            if reply.status_code != 429 or not repeatable or time.monotonic() > deadline:
                break
            time.sleep(1)
        if reply.headers.get("content-type") != "application/problem+json":
            raise VoxseekError(f"{self._http.base_url} answered {reply.status_code} {reply.reason_phrase}.")
        raise error_from(reply.json()["code"], reply.json()["detail"])


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return given | {name: value.isoformat() for name, value in given.items() if isinstance(value, date)}


@contextmanager
def _content(audio: Audio) -> Iterator[Iterable[bytes] | bytes]:
    """httpx would announce an open file's size on disk, which is wrong for a pipe or a partly read file."""
    if isinstance(audio, (str, os.PathLike)):
        with (path := existing_file(audio)).open("rb") as file:
            is_whole = path.is_file() and not header_for(path.name, file.peek(HEAD_BYTES))
            yield file if is_whole else _chunks(file)
    else:
        yield audio if isinstance(audio, bytes) else _chunks(binary_file(audio))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    yield with_header(file_name(file), file.read(2**20))
    while chunk := file.read(2**20):
        yield chunk
