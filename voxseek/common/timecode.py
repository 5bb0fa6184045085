"""SMPTE timecode (ST 12-1), with and without dropped frame numbers."""

from fractions import Fraction
from typing import NamedTuple

Label = tuple[int, int, int, int]  # hours, minutes, seconds, frames


class FrameRate(NamedTuple):
    exact: Fraction
    drop_frame: bool = False

    @classmethod
    def near(cls, frames_a_second: float, *, drop_frame: bool = False) -> "FrameRate":
        """The whole or NTSC rate that is meant by, say, 29.97."""
        whole = max(1, round(frames_a_second))
        is_ntsc = whole % 6 == 0 and frames_a_second < whole * 0.9995
        exact = Fraction(1000 * whole, 1001) if is_ntsc else Fraction(whole)
        return cls(exact, drop_frame and whole % 30 == 0)

    @classmethod
    def named(cls, name: str) -> "FrameRate":
        return cls.near(float(name.removesuffix("df")), drop_frame=name.endswith("df"))

    def __str__(self) -> str:
        return f"{float(self.exact):.5g}" + "df" * self.drop_frame

    @property
    def nominal(self) -> int:
        return round(self.exact)

    @property
    def _dropped(self) -> int:
        """The numbers left out at the start of each minute but every tenth."""
        return self.nominal // 15 if self.drop_frame else 0

    def frame(self, label: Label) -> int:
        hours, minutes, seconds, frames = label
        minutes += 60 * hours
        return (60 * minutes + seconds) * self.nominal + frames - self._dropped * (minutes - minutes // 10)

    def label(self, frame: int) -> Label:
        """It starts again at midnight."""
        minute = 60 * self.nominal - self._dropped
        tens, rest = divmod(frame, 10 * minute + self._dropped)
        frame += self._dropped * (9 * tens + max(0, rest - self._dropped) // minute)
        seconds, frames = divmod(frame, self.nominal)
        return seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, frames

    def text(self, frame: int) -> str:
        hours, minutes, seconds, frames = self.label(frame)
        return f"{hours:02}:{minutes:02}:{seconds:02}{';' if self.drop_frame else ':'}{frames:02}"


class Timecode(NamedTuple):
    """The clock of one file."""

    rate: FrameRate
    origin: Fraction | None = None  # seconds from 00:00:00:00 to the file's start, if the file says
    has_video: bool = False

    def frame(self, seconds: float) -> int:
        """The frame that this time of the file falls in."""
        return int(((self.origin or 0) + Fraction(round(1000 * seconds), 1000)) * self.rate.exact)

    def text(self, seconds: float) -> str:
        return self.rate.text(self.frame(seconds))
