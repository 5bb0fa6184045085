"""The engine's front door."""

import os
from typing import Any, Self

from voxseek.services.admin.access import Access
from voxseek.services.admin.backup import Backups
from voxseek.services.admin.erasure import Erasing
from voxseek.services.admin.operations import Upkeep
from voxseek.services.ingest.importing import Importing
from voxseek.services.ingest.recordings import Recordings
from voxseek.services.people.recurring import Regulars
from voxseek.services.people.speakers import Speakers
from voxseek.services.search.service import Searching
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
