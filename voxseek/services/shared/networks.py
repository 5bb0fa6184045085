"""Which neural network this process uses, and how it is getting on with loading it."""

import logging
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from voxseek.errors import Unavailable, VoxseekError
from voxseek.settings import Settings
from voxseek.store.database import Row

if TYPE_CHECKING:
    from voxseek.neural.network import Network

log = logging.getLogger(__name__)


class Networks:
    def __init__(self, settings: Settings, *, background: bool) -> None:
        remote = settings.neural in ("auto", "off") or settings.neural.startswith("hf:")
        self._asked = settings.neural if remote else str(Path(settings.neural).expanduser().resolve())
        if not remote and not Path(self._asked).exists():
            raise Unavailable(f"--neural takes auto, off, hf:... or a path, and {self._asked} is not there.")
        self._threads = settings.threads
        self._background = background and remote
        self._lock = threading.RLock()
        self._tried: tuple[str, str | None] | None = None
        self._loaded: Network | None = None
        self.source = ""
        self.state = "off"
        self.offered: str | None = (
            None  # A process offers its network to the archive once, so two never fight.
        )

    @property
    def loading(self) -> bool:
        return self.state == "loading"

    def wanted_source(self, archive: Row) -> str:
        """`auto` keeps the model that an archive has, so that a forgotten flag never discards its prints."""
        return str(archive.neural_source or "auto") if self._asked == "auto" else self._asked

    def load(self, archive: Row) -> "Network | None":
        """The network, if it can be had. A server never waits for a download."""
        if self._asked == "off":
            return None
        source = self.wanted_source(archive)
        with self._lock:
            settled = self._loaded and source == self.source
            if not settled and not self.loading and self._tried != (source, archive.neural_id):
                self._tried, self._loaded, self.state = (source, archive.neural_id), None, "loading"
                if self._background:
                    threading.Thread(target=self._load, args=[source], daemon=True).start()
                else:
                    self._load(source)
            return self._loaded

    def for_prints_of(self, archive: Row) -> "Network | None":
        """The network, if it is the one that makes the archive's prints. Others are never compared."""
        network = self.load(archive) if archive.neural_id else None
        return network if network and network.id == archive.neural_id else None

    def describe(self, archive: Row) -> str:
        if self._loaded and archive.neural_id not in (None, self._loaded.id):
            return "unused: the archive's prints are from another model until a worker starts with this one"
        return "not loaded" if self.state == "off" and self._asked != "off" else self.state

    def _load(self, source: str) -> None:
        from voxseek.neural.source import load_network

        try:
            self._loaded, self.source = load_network(source, threads=self._threads), source
            self.state = "ready"
        except VoxseekError as error:
            self.state = f"unavailable: {error}"
            if self._asked != "auto" and not self._background:
                self._tried = None
                raise
            log.warning("No neural model, so running on ACE alone. %s", error)
