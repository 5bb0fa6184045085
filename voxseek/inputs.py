"""What callers may ask for, checked the same way behind every interface."""

import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from os import PathLike, fsencode
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple, Self, TypedDict

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from voxseek.common import dates, limits
from voxseek.common.metadata import Values, packed, values_of
from voxseek.common.tokens import tokens
from voxseek.common.urls import local_path
from voxseek.errors import InvalidInput, NotFound

Audio = str | PathLike[str] | bytes | BinaryIO
Document = Audio  # a text file, given in the same ways
When = datetime | date | str
RecordingStatus = Literal["queued", "indexing", "ready", "failed"]
Scope = Literal["search", "write", "admin"]
TurnFormat = Literal["json", "csv", "rttm", "audacity", "srt", "vtt", "eaf", "edl"]
FrameRateName = Literal["23.976", "24", "25", "29.97", "29.97df", "30", "48", "50", "59.94", "59.94df", "60"]

_RECORDING_YEARS = range(1800, 3000)
_QUOTED_PROBLEMS = 5
_QUOTED_LENGTH = 120


def _storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("text cannot hold a NUL or half a surrogate pair")
    return text


def _visible(text: str) -> str:
    if text.isspace():
        raise ValueError("it cannot be only spaces")
    return text


def _has_words(text: str) -> str:
    if text and not tokens(text):
        raise ValueError("it must hold a letter or a digit")
    return text


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # Names that look the same are the same.


def _addressable(name: str) -> str:
    if name != name.strip() or name in (".", "..") or re.search("[/\0-\x1f\x7f]", name):
        raise ValueError("it cannot hold a slash or control character, have outer spaces, or be . or ..")
    return _composed(name)


def _clock(value: Any) -> Any:
    """Times are printed as 1:30, so they may be typed so."""
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,4}(:[0-5][0-9]){1,2}(\.[0-9]+)?", value):
        return sum(float(part) * 60**power for power, part in enumerate(reversed(value.split(":"))))
    return value


def _date(value: Any) -> dates.Date:
    """ISO 8601, a year or a month: pydantic would read "2024" as seconds since 1970."""
    try:
        if isinstance(value, (str, int)) and (period := dates.period(str(value))):
            dates.first_moment(period)  # There is no year 0.
            return period
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(
            "write it like 2024-05-31, 2024-05, 2024 or 2024-05-31T14:30:00Z (in a URL, + is %2B)"
        ) from None


def _moment(value: Any) -> datetime:
    return dates.first_moment(_date(value))


def _recording_date(value: Any) -> dates.Date:
    if dates.first_moment(given := _date(value)).year not in _RECORDING_YEARS:
        raise ValueError(f"the year must be from {_RECORDING_YEARS[0]} to {_RECORDING_YEARS[-1]}")
    return given


def _at_most_keys(most: int) -> BeforeValidator:
    """Pydantic checks every entry before it checks their number."""

    def check(pairs: Any) -> Any:
        if isinstance(pairs, Mapping) and len(pairs) > most:
            raise ValueError(f"a recording takes at most {limits.METADATA_KEYS} keys")
        return pairs

    return BeforeValidator(check)


def _listed(value: Any) -> Any:
    return value if isinstance(value, (list, tuple)) else [value]


def _grouping(text: str) -> str:
    if not re.fullmatch(r"year|month|meta\..+", text, re.DOTALL):
        raise ValueError("write year, month or meta.KEY")
    return text


def _optional_date(value: Any) -> Any:
    return value if value == "" else _recording_date(value)


def _one_or_several(item: Any) -> GetPydanticSchema:
    """Checked as a list, which gives one message for a fault where a union would give two."""
    several = Annotated[list[item], Field(max_length=limits.METADATA_VALUES), BeforeValidator(_listed)]
    stored = Annotated[several, AfterValidator(packed), PlainSerializer(lambda held: held)]
    return GetPydanticSchema(lambda _source, handler: handler.generate_schema(stored))


def _some(values: Values) -> Values:
    if values == []:  # It would lift a filter.
        raise ValueError("give at least one value")
    return values


Text = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_storable)]
Name = Annotated[
    str, Field(min_length=1, max_length=200), AfterValidator(_storable), AfterValidator(_addressable)
]
Moment = Annotated[datetime, BeforeValidator(_moment)]
Seconds = Annotated[float, Field(ge=0, le=limits.RECORDING_SECONDS), BeforeValidator(_clock)]
Channel = Annotated[int, Field(ge=0, le=255)]
MetadataKey = Annotated[
    str, Field(min_length=1, max_length=limits.METADATA_KEY_LENGTH), AfterValidator(_storable)
]
MetadataValue = Annotated[str, Field(max_length=limits.METADATA_VALUE_LENGTH), AfterValidator(_storable)]
_ValuePart = Annotated[Text, Field(min_length=1), AfterValidator(_visible)]
_ValuesOrNone = Annotated[Values, _one_or_several(MetadataValue)]
_Values = Annotated[_ValuesOrNone, AfterValidator(_some)]
_Parts = Annotated[Values, _one_or_several(_ValuePart), AfterValidator(_some)]
Metadata = Annotated[dict[MetadataKey, _Values], _at_most_keys(limits.METADATA_KEYS)]
# It may remove every key, and set as many.
MetadataChange = Annotated[dict[MetadataKey, _ValuesOrNone | None], _at_most_keys(2 * limits.METADATA_KEYS)]
DateChange = Annotated[dates.Date, BeforeValidator(_optional_date)]
GivenMetadata = Mapping[str, str | Sequence[str]]
GivenMetadataChange = Mapping[str, str | Sequence[str] | None]


def explain(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one line."""
    lines = [
        f"{_shortened('.'.join(map(str, problem['loc'])))}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in problems
    ]
    return _first_few([line.removeprefix(": ") for line in lines], "; ")


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_LENGTH else f"{text[:_QUOTED_LENGTH]}..."


def _first_few(items: list[str], separator: str) -> str:
    rest = len(items) - _QUOTED_PROBLEMS
    return separator.join(items[:_QUOTED_PROBLEMS]) + (f" and {rest:,} more" if rest > 0 else "")


class Input(BaseModel):
    """Unknown fields are refused: a mistyped filter would otherwise widen a search or an erasure."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def checked(cls, /, **fields: Any) -> Self:
        if unknown := fields.keys() - cls.model_fields.keys():
            named = _first_few(sorted(map(_shortened, unknown)), ", ")
            raise InvalidInput(f"Unknown: {named}. Known: {', '.join(cls.model_fields)}.")
        try:
            return cls(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InvalidInput(explain(error.errors())) from None


class NewRecording(Input):
    name: Annotated[Text, AfterValidator(_visible)] | None = Field(
        default=None, description="Default: the file's name."
    )
    id: Name | None = Field(default=None, description="Your own id for it.")
    recorded_at: Annotated[dates.Date, BeforeValidator(_recording_date)] | None = Field(
        default=None, description="A day, time, month or year. Default: the date in the file's tags or name."
    )
    metadata: Metadata = {}


class RecordingChange(Input):
    name: Annotated[Text, Field(min_length=1), AfterValidator(_visible)] | None = None
    recorded_at: DateChange | None = Field(default=None, description="Empty removes the date.")
    metadata: MetadataChange = Field(default={}, description="Null removes a key.")


class MetadataTest(NamedTuple):
    """A recording passes if a value of this key is one of these, or if `partial`, holds one in any case."""

    key: str
    values: tuple[str, ...]
    partial: bool


class Filter(Input):
    metadata: Metadata = {}
    contains: Annotated[dict[MetadataKey, _Parts], _at_most_keys(limits.METADATA_KEYS)] = Field(
        default={}, description="Only recordings whose metadata holds this text, in any case."
    )
    after: Moment | None = Field(default=None, description="Recorded at or after this time.")
    before: Moment | None = Field(default=None, description="Recorded before this time.")

    @model_validator(mode="after")
    def _leaves_some_time(self) -> Self:
        if self.after and self.before and self.after >= self.before:
            raise InvalidInput("after must come earlier than before.")
        return self

    @property
    def by_date(self) -> bool:
        return bool(self.after or self.before)

    @property
    def narrows(self) -> bool:
        return bool(self.metadata or self.contains or self.by_date)

    @property
    def metadata_tests(self) -> list[MetadataTest]:
        return [
            MetadataTest(key, tuple(values_of(values)), partial)
            for partial, wanted in ((False, self.metadata), (True, self.contains))
            for key, values in wanted.items()
        ]

    def split_periods(self) -> list[tuple[dates.Precision | None, float]]:
        """The precision and start of each year or month that lies partly outside the range, and so fails."""
        return [
            (precision, start.timestamp())
            for bound in filter(None, (self.after, self.before))
            for precision in filter(None, dates.PRECISIONS)
            if (start := dates.start_of(bound, precision)) < bound
        ]


class Erasure(Filter):
    dry_run: bool = Field(default=True, description="Only say what would be erased.")

    def split_periods(self) -> list[tuple[dates.Precision | None, float]]:
        """A date at midnight may stand for its whole day, which a range that ends on that day splits."""
        splits = super().split_periods()
        if self.before and (day := dates.start_of(self.before, None)) < self.before:
            splits.append((None, day.timestamp()))
        return splits


class Paging(Input):
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = Field(
        default=None, description="A reply's `next`."
    )
    limit: int = Field(default=100, ge=1, le=limits.HITS)


class Selection(Filter):
    status: RecordingStatus | None = Field(default=None, description="queued, indexing, ready or failed.")
    name: Text | None = Field(default=None, description="Only names that hold this text, in any case.")
    offline: bool | None = Field(default=None, description="Only those whose files are out of reach.")


class Listing(Selection, Paging):
    newest_first: bool = False


class BulkSelection(Selection):
    dry_run: bool = Field(default=True, description="Only say which recordings would be changed.")


class BulkChange(Input):
    recorded_at: DateChange | None = Field(default=None, description="Their new date. Empty removes it.")
    set: MetadataChange = Field(default={}, description="Replace all values of a key.")
    add: Metadata = Field(default={}, description="Add values to those that a key has.")
    remove: Metadata = Field(default={}, description="Remove these values, and keep the others.")


class BulkUpdate(BulkChange, BulkSelection):
    pass


class MetadataQuery(Input):
    key: MetadataKey | None = Field(default=None, description="List this key's values. Default: the keys.")
    part: Text | None = Field(default=None, description="Only those that hold this text, in any case.")
    limit: int = Field(default=20, ge=1, le=limits.HITS, description="How many to return.")


class SpeakerListing(Paging):
    name: Annotated[Text, AfterValidator(_composed)] | None = Field(
        default=None, description="Only names that hold this text, in any case."
    )


class Part(Input):
    channel: Channel | None = Field(
        default=None, description="Use this channel of the audio, counted from 0."
    )
    start: Seconds = Field(default=0, description="Use the audio from this second.")
    end: Seconds | None = Field(default=None, description="Use the audio up to this second.")

    def model_post_init(self, _context: Any) -> None:
        if self.end is not None and self.end <= self.start:
            raise InvalidInput(f"end ({self.end:g} s) must come after start ({self.start:g} s).")


class Tolerance(Input):
    max_false: float = Field(default=0.1, gt=0, description="Wrong matches to tolerate in one search.")


class Search(Filter, Part, Tolerance):
    voice: Name | None = Field(default=None, description="Search for this voice of the archive.")
    speaker: Name | None = Field(default=None, description="Search for this enrolled speaker.")
    recording: Name | None = Field(
        default=None, description="Search for who talks most in the recording with this id."
    )
    query_voice: int | None = Field(
        default=None,
        ge=0,
        description="Search for this voice of the audio: its place in `query.all_voices`, from 0.",
    )
    limit: int = Field(default=20, ge=1, le=limits.HITS, description="Hits to return.")
    offset: int = Field(default=0, ge=0, le=10 * limits.HITS, description="Hits to skip, for paging.")
    hit_channel: Channel | None = Field(default=None, description="Only voices on this channel.")
    hit_recording: Name | None = Field(default=None, description="Only voices in the recording with this id.")
    text: Annotated[Text, AfterValidator(_has_words)] | None = Field(
        default=None, description="Only where the person says these words, in any case and with any accents."
    )
    matches_only: bool = Field(default=False, description="Leave out hits that are no match.")
    group: Literal["recording"] | None = Field(
        default=None, description="`recording` gives one hit a recording."
    )
    fold: bool = Field(default=True, description="Fold rebroadcasts of the same audio into one hit.")
    exhaustive: bool = Field(default=False, description="Skip phase 1 and score every print in full.")
    method: Text = Field(default="ace", description="With a paper-recipe model: ace, events or fused.")


class Identification(Part, Tolerance):
    recording: Name | None = Field(default=None, description="Name the voices of the recording with this id.")
    limit: int = Field(default=5, ge=1, le=100, description="Speakers to list for each voice.")


class Recurrence(Filter):
    min_recordings: int = Field(
        default=2, ge=1, description="List people who talk in at least this many recordings."
    )
    limit: int = Field(default=50, ge=1, le=limits.HITS, description="People to return.")
    offset: int = Field(default=0, ge=0, description="People to skip, for paging.")
    max_voices: int = Field(default=100, ge=1, le=100_000, description="Voices to list for each person.")


class Reviewing(Paging):
    speaker: Name | None = Field(default=None, description="Only the voices that may be this speaker's.")
    limit: int = Field(default=20, ge=1, le=limits.HITS, description="Voices to return.")


class Enrolment(Part):
    voice: Annotated[list[Name], Field(min_length=1, max_length=100), BeforeValidator(_listed)] | None = (
        Field(default=None, description="Enrol this voice of the archive instead of audio; repeatable.")
    )
    title: Text | None = Field(default=None, description="What to call the clip. Default: the file's name.")


class TurnChange(Input):
    """One of: a stretch and whom to give it `to`; voices to `join`; or `people` and `reset`."""

    start: Seconds | None = Field(default=None, description="Where the stretch starts.")
    end: Seconds | None = Field(default=None, description="Where the stretch ends.")
    to: Name | None = Field(
        default=None, description="Who gets the stretch: a voice's id, `new` or `nobody`."
    )
    voice: Name | None = Field(default=None, description="Move only this voice's talk in the stretch.")
    channel: Channel | None = Field(default=None, description="Where people talk on several channels.")
    join: Annotated[list[Name], Field(min_length=2, max_length=limits.VOICES)] | None = Field(
        default=None, description="Ids of voices that are one person. The first stays."
    )
    people: int | None = Field(default=None, ge=1, le=limits.VOICES, description="How many people talk.")
    reset: bool = Field(default=False, description="Drop all corrections, and find the turns again.")

    def model_post_init(self, _context: Any) -> None:
        stretch = (self.start, self.end, self.to)
        gives = any(field is not None for field in (*stretch, self.voice, self.channel))
        if gives + bool(self.join) + bool(self.people or self.reset) != 1 or (gives and None in stretch):
            raise InvalidInput("Make one change: start, end and to; or join; or people or reset.")
        if self.start is not None and self.end is not None and self.end - self.start < 0.01:
            raise InvalidInput(f"end ({self.end:g} s) must come after start ({self.start:g} s).")
        if self.join and len(set(self.join)) < len(self.join):
            raise InvalidInput("join names a voice twice.")


class Formatting(Input):
    format: TurnFormat = "json"
    timecode: bool = Field(default=True, description="Read each file for its source timecode.")
    frame_rate: Annotated[FrameRateName, BeforeValidator(lambda rate: str(rate))] = Field(
        default="25", description="For files that state none: 23.976, 24, 25, 29.97, 29.97df and so on."
    )


class TurnExport(Formatting, Filter):
    pass


class HitExport(Search):
    format: Literal["csv", "rttm", "audacity"] = "csv"
    all_matches: bool = False


class Report(Filter):
    speaker: Annotated[list[Name], Field(max_length=1000), BeforeValidator(_listed)] = Field(
        default=[], description="Repeatable. Default: every speaker who is not ignored."
    )
    together: bool = Field(default=False, description="Only recordings in which all these speakers talk.")
    confirmed_only: bool = Field(default=False, description="Leave out voices whose name is only suggested.")
    hit_channel: Channel | None = Field(default=None, description="Only voices on this channel.")
    hit_recording: Name | None = Field(default=None, description="Only the recording with this id.")
    fold: bool = Field(default=True, description="Look for rebroadcasts, and count or cut each once.")

    def model_post_init(self, _context: Any) -> None:
        if self.together and not self.speaker:
            raise InvalidInput("together needs the speakers who talk together.")


class AppearanceReport(Report):
    text: Annotated[Text, AfterValidator(_has_words)] | None = Field(
        default=None, description="Only the turns in which the speaker says these words."
    )


class AppearanceExport(Formatting, AppearanceReport):
    pass


class CompanionReport(Report):
    limit: int | None = Field(default=None, ge=1, description="Pairs to return. Default: all.")


class TalkTimeReport(Report):
    by: Annotated[Text, AfterValidator(_grouping)] | None = Field(
        default=None, description="Split each speaker's talk by `year`, `month` or `meta.KEY`."
    )
    limit: int | None = Field(default=None, ge=1, description="Speakers to return. Default: all.")

    @property
    def label(self) -> str | None:
        return self.by.removeprefix("meta.") if self.by and self.by.startswith("meta.") else None


class SpeakerChange(Input):
    name: Name | None = Field(default=None, description="A new name.")
    ignored: bool | None = Field(default=None, description="Keep this speaker out of hits and queries.")
    watch: float | None = Field(
        default=None, ge=0, description="False alarms a day to tolerate; 0 stops watching."
    )


class _Named(Input):
    name: Name


def checked_name(name: str) -> str:
    return _Named.checked(name=name).name


def existing_file(audio: str | PathLike[str]) -> Path:
    path = local_path(audio).absolute()
    if not path.exists() or path.is_dir():
        raise NotFound(f"{audio} is {'a folder, not a file' if path.is_dir() else 'not there'}.")
    return path


def binary_file(audio: bytes | BinaryIO) -> BinaryIO:
    if isinstance(audio, (bytes, bytearray, memoryview)):
        return io.BytesIO(audio)
    if isinstance(audio, io.TextIOBase) or not hasattr(audio, "read"):
        kinds = "a path, the bytes of an audio file, or a file opened with 'rb'"
        raise InvalidInput(f"Audio must be {kinds}, not {type(audio).__name__}.")
    return audio


def whole_clip(audio: Audio, max_bytes: int = limits.QUERY_BYTES) -> bytes:
    if isinstance(audio, (str, PathLike)):
        with existing_file(audio).open("rb") as file:
            return whole_clip(file, max_bytes)
    content = binary_file(audio).read(max_bytes + 1)
    limits.refuse_above(max_bytes, len(content))
    return content


def whole_document(document: Document) -> bytes:
    return whole_clip(document, limits.DOCUMENT_BYTES)


def file_name(audio: Audio) -> str | None:
    """The name of the file that the audio is in, if it is in one."""
    path = audio if isinstance(audio, (str, PathLike)) else getattr(audio, "name", None)
    return fsencode(Path(path).name).decode(errors="replace") if isinstance(path, (str, PathLike)) else None


class FilterOptions(TypedDict, total=False):
    metadata: GivenMetadata
    contains: GivenMetadata
    after: When | None
    before: When | None


class ListingOptions(FilterOptions, total=False):
    cursor: str | None
    limit: int
    status: RecordingStatus | None
    name: str | None
    offline: bool | None
    newest_first: bool


class BulkUpdateOptions(FilterOptions, total=False):
    status: RecordingStatus | None
    name: str | None
    offline: bool | None
    dry_run: bool
    recorded_at: When | None
    set: GivenMetadataChange
    add: GivenMetadata
    remove: GivenMetadata


class RecurringOptions(FilterOptions, total=False):
    min_recordings: int
    limit: int
    offset: int
    max_voices: int


class PartOptions(TypedDict, total=False):
    channel: int | None
    start: float
    end: float | None


class SearchOptions(FilterOptions, PartOptions, total=False):
    max_false: float
    voice: str | None
    speaker: str | None
    recording: str | None
    limit: int
    offset: int
    query_voice: int | None
    hit_channel: int | None
    hit_recording: str | None
    text: str | None
    matches_only: bool
    group: Literal["recording"] | None
    fold: bool
    exhaustive: bool
    method: str


class IdentifyOptions(PartOptions, total=False):
    max_false: float
    recording: str | None
    limit: int


class TurnChangeOptions(TypedDict, total=False):
    start: float | None
    end: float | None
    to: str | None
    voice: str | None
    channel: int | None
    join: list[str] | None
    people: int | None
    reset: bool


class FormattingOptions(TypedDict, total=False):
    format: TurnFormat
    timecode: bool
    frame_rate: FrameRateName


class TurnExportOptions(FormattingOptions, FilterOptions, total=False):
    pass


class HitExportOptions(SearchOptions, total=False):
    format: Literal["csv", "rttm", "audacity"]
    all_matches: bool


class ReportOptions(FilterOptions, total=False):
    speaker: str | Sequence[str]
    together: bool
    confirmed_only: bool
    hit_channel: int | None
    hit_recording: str | None
    fold: bool


class AppearanceOptions(ReportOptions, total=False):
    text: str | None


class AppearanceExportOptions(FormattingOptions, AppearanceOptions, total=False):
    pass


class CompanionOptions(ReportOptions, total=False):
    limit: int | None


class TalkTimeOptions(CompanionOptions, total=False):
    by: str | None
