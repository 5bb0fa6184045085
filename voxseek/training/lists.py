"""Lists of labelled audio, for training and evaluation."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from voxseek.common import limits
from voxseek.common.arrays import Floats
from voxseek.common.tables import Row, read_table
from voxseek.errors import InvalidInput
from voxseek.features.frames import Frames, FrontEnd

_PATH = ("path", "file", "filename", "file name", "file path")
_SPEAKER = ("speaker", "speaker id")
_UNKNOWN = {"", "-", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown"}
_SEXES = {"f": "f", "female": "f", "woman": "f", "m": "m", "male": "m", "man": "m"}
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)\s*s?", re.IGNORECASE)


@dataclass(frozen=True)
class Clip:
    """Audio of one person."""

    path: Path
    speaker: str
    session: str | None = None  # one recording occasion of this speaker
    sex: str | None = None  # "f" or "m"
    channel: int | None = None  # from 0; None mixes the channels
    start: float = 0.0
    end: float | None = None

    @property
    def occasion(self) -> tuple[str, str | Path]:
        """What the clips of one session share. Without a session, only the file tells."""
        return self.speaker, self.session or self.path

    def samples(self) -> Floats:
        from voxseek.audio.decode import read_audio  # Reading a list needs no decoder.

        return read_audio(self.path, channel=self.channel, start=self.start, end=self.end)

    def frames(self, front_end: FrontEnd) -> list[Frames]:
        stream = front_end.stream()
        return [stream.feed(self.samples()), stream.finish()]


def read_list(path: Path) -> list[Clip]:
    """Read a list, whose relative paths start from its own folder. A row that is repeated counts once."""
    clips: dict[tuple[Path, int | None, float, float | None], tuple[Clip, int]] = {}
    spellings: dict[str, str] = {}
    for row in read_table(path, required=[_PATH, _SPEAKER]):
        clip = _clip(row)
        if (other := spellings.setdefault(clip.speaker.casefold(), clip.speaker)) != clip.speaker:
            raise row.error(f'"{clip.speaker}" is "{other}" above. Spell one speaker one way, or rename one.')
        first, line = clips.setdefault((clip.path, clip.channel, clip.start, clip.end), (clip, row.line))
        if first != clip:
            raise row.error(f"line {line} lists the same audio with other labels.")
    if not clips:
        raise InvalidInput(f"{path} lists no audio under its header.")
    return [clip for clip, _ in clips.values()]


def by_session(clips: Iterable[Clip]) -> list[list[Clip]]:
    sessions: dict[tuple[str, str | Path], list[Clip]] = {}
    for clip in clips:
        sessions.setdefault(clip.occasion, []).append(clip)
    return list(sessions.values())


def audio_path(folder: Path, text: str) -> Path:
    """Where a path in a list points, whichever system's separators and accents it was written with."""
    text = text.replace("\\", "/")
    spellings = [folder / name for name in (text, normalize("NFC", text), normalize("NFD", text))]
    return next(filter(os.path.isfile, spellings), spellings[0])


def _clip(row: Row) -> Clip:
    name, speaker = row.get(*_PATH), _label(row.get(*_SPEAKER))
    if not name or not speaker:
        raise row.error(f"the {'speaker' if name else 'path'} is empty.")
    file = audio_path(Path(row.path).parent, name)
    if not file.is_file():
        raise row.error(f"there is no file {file}. Relative paths start from the list's folder.")
    start, end = _seconds(row, "start") or 0.0, _seconds(row, "end")
    if end is not None and end <= start:
        raise row.error(f"the end ({end:g} s) is not after the start ({start:g} s).")
    session = _label(_known(row, "session", "session id"))
    return Clip(
        file,
        speaker,
        session=None if session in ("", "0") else session,
        sex=_sex(row),
        channel=_channel(row),
        start=start,
        end=end,
    )


def _label(text: str) -> str:
    """Spreadsheets write the number 7 as 7.0 in a column that has gaps."""
    return normalize("NFKC", re.sub(r"^(\d+)[.,]0$", r"\1", text))


def _known(row: Row, *names: str) -> str:
    text = row.get(*names)
    return "" if text.casefold() in _UNKNOWN else text


def _sex(row: Row) -> str | None:
    text = _known(row, "sex", "gender").casefold()
    if text and text not in _SEXES and text not in {"other", "x", "u"}:
        raise row.error(f'the sex is "{text}". Write f, m or other, or leave it empty.')
    return _SEXES.get(text)


def _channel(row: Row) -> int | None:
    text = _known(row, "channel")
    if not text:
        return None
    match = re.fullmatch(r"(\d{1,3})(?:[.,]0+)?", text)
    if match is None or int(match[1]) >= limits.CHANNELS:
        raise row.error(f'the channel is "{text}". Write a number from 0 to {limits.CHANNELS - 1}.')
    return int(match[1])


def _seconds(row: Row, column: str) -> float | None:
    text = _known(row, column)
    if not text:
        return None
    # Spreadsheets that write decimal commas separate their cells by semicolons.
    if row.delimiter != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise row.error(f'the {column} "{text}" can be read two ways. Use a decimal point and no comma.')
    match = _TIME.fullmatch(text.replace(",", "."))
    if match is None:
        raise row.error(f'the {column} is "{text}". Write seconds, such as 83.5, or a time, such as 1:23.5.')
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    total = 3600 * hours + 60 * minutes + seconds
    if total > limits.RECORDING_SECONDS:
        raise row.error(f'the {column} "{text}" lies past the longest recording. Times are in seconds.')
    return total
