"""The engine's front door."""

import os
from typing import Any, Self

from voxseek.services.access import Access
from voxseek.services.backup import Backups
from voxseek.services.erasing import Erasing
from voxseek.services.importing import Importing
from voxseek.services.recordings import Recordings
from voxseek.services.regulars import Regulars
from voxseek.services.searching import Searching
from voxseek.services.speakers import Speakers
from voxseek.services.upkeep import Upkeep
from voxseek.settings import Settings


class Archive(Recordings, Importing, Searching, Regulars, Speakers, Erasing, Access, Upkeep, Backups):
    """An archive of recordings, in this process. Thread-safe, and safe beside other processes.

    Keywords are `Settings`, such as `database=` and `neural=`. With `serving`, audio is decoded
    in child processes and the neural model loads in the background.
    """

    def __init__(
        self, data: str | os.PathLike[str] | None = None, *, serving: bool = False, **settings: Any
    ) -> None:
        super().__init__(Settings.load(data=data, **settings), serving=serving)

    @property
    def location(self) -> str:
        """Where the database is, without its password."""
        return self._core.database.location

    def create(self) -> Self:
        """Make the archive if there is none yet. Adding to it does so too; reading never does."""
        self._open(create=True)
        return self

    def close(self) -> None:
        core, self._opened = self._opened, None
        self._decoder.close()
        if core:
            core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
