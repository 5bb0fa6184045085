"""Which ONNX networks this process uses, and how it is getting on with loading them."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from voxseek.errors import InvalidModel, Unavailable, VoxseekError
from voxseek.settings import Settings
from voxseek.store.database import Row
from voxseek.store.jobs import Lane

if TYPE_CHECKING:
    from voxseek.neural.network import Network
    from voxseek.neural.segmentation import Segmenter

log = logging.getLogger(__name__)

N = TypeVar("N", "Network", "Segmenter")

_WITHOUT = {
    "neural": "No neural model, so running on ACE alone.",
    "segmentation": "No segmentation model, so who speaks when stays as the first pass found it.",
}
_WEAKER = "Results are weaker without the neural model."


class Loader(Generic[N]):
    """One network. `setting` names its flag, and its columns `*_id` and `*_source` in the archive's state."""

    def __init__(self, setting: str, asked: str, read: Callable[[str], N], *, background: bool) -> None:
        remote = asked in ("auto", "off") or asked.startswith("hf:")
        self._asked = asked if remote else str(Path(asked).expanduser().resolve())
        if not remote and not Path(self._asked).exists():
            raise Unavailable(
                f"--{setting} takes auto, off, hf:... or a path, and {self._asked} is not there."
            )
        self._read: Callable[[str], N] = read
        self._background = background and remote
        self._lock = threading.RLock()
        self._tried: tuple[str, str | None] | None = None
        self.enabled = asked != "off"
        self.loaded: N | None = None
        self.setting, self.source, self.state = setting, "", "off"
        self.offered: str | None = None  # A process offers a network to the archive once, so two never fight.

    def adopted_id(self, archive: Row | None) -> str | None:
        adopted: str | None = getattr(archive, f"{self.setting}_id", None)
        return adopted

    def wanted_source(self, archive: Row | None) -> str:
        """`auto` keeps the model that an archive has, so that a forgotten flag never discards its work."""
        return (
            str(getattr(archive, f"{self.setting}_source", None) or "auto")
            if self._asked == "auto"
            else self._asked
        )

    def load(self, archive: Row | None) -> N | None:
        """The network, if it can be had. A server never waits for a download."""
        if not self.enabled:
            return None
        source = self.wanted_source(archive)
        with self._lock:
            settled = self.loaded and source == self.source
            attempt = (source, self.adopted_id(archive))
            if not settled and self.state != "loading" and self._tried != attempt:
                self._tried, self.loaded, self.state = attempt, None, "loading"
                if self._background:
                    threading.Thread(target=self._load, args=[source], daemon=True).start()
                else:
                    self._load(source)
            return self.loaded

    def adopted(self, archive: Row) -> N | None:
        """The network, if it is the archive's. Prints of different networks are never compared."""
        network = self.load(archive) if self.adopted_id(archive) else None
        return network if network and network.id == self.adopted_id(archive) else None

    def describe(self, archive: Row) -> str:
        if self.loaded and self.adopted_id(archive) not in (None, self.loaded.id):
            return "unused: the archive has another model until a worker starts with this one"
        return "not loaded" if self.state == "off" and self.enabled else self.state

    def _load(self, source: str) -> None:
        try:
            self.source, self.loaded = source, self._read(source)
            self.state = "ready"
        except VoxseekError as error:
            self.state = f"unavailable: {error}"
            if self._asked != "auto" and not self._background:
                self._tried = None
                raise
            log.warning("%s %s", _WITHOUT[self.setting], error)


class Networks:
    """The speaker embedding network and the segmentation network. Either may be missing."""

    def __init__(self, settings: Settings, *, background: bool) -> None:
        def read_embedding(source: str) -> "Network":
            from voxseek.neural.source import load_network

            return load_network(source, threads=settings.threads)

        def read_segmentation(source: str) -> "Segmenter":
            from voxseek.neural.segmentation import load_segmenter

            return load_segmenter(source, threads=settings.threads)

        # Whoever turns the neural model off wants no download at all.
        segmentation = (
            "off" if (settings.neural, settings.segmentation) == ("off", "auto") else settings.segmentation
        )
        self.embedding = Loader("neural", settings.neural, read_embedding, background=background)
        self.segmentation = Loader("segmentation", segmentation, read_segmentation, background=background)
        self.both = (self.embedding, self.segmentation)
        self.off = not any(loader.enabled for loader in self.both)

    @property
    def loading(self) -> bool:
        return any(loader.state == "loading" for loader in self.both)

    def start(self, archive: Row) -> None:
        for loader in self.both:
            loader.load(archive)

    def for_prints_of(self, archive: Row) -> "Network | None":
        return self.embedding.adopted(archive)

    def missing_notices(self, archive: Row) -> list[str]:
        """Why a search ran on ACE alone, and how to get the network. Nothing if it was turned off."""
        from voxseek.neural.source import DEFAULT, download_url

        state = self.embedding.describe(archive)
        if state == "off" or (archive.neural_id and state in ("ready", "not loaded")):
            return []
        if state in ("loading", "ready"):
            return [f"{_WEAKER} It is being set up: search again shortly."]
        advice = "`voxseek index` or `voxseek serve` loads it and makes the archive's neural prints."
        if state.startswith("unavailable"):
            advice = f"{state.partition(': ')[2].rstrip('.')}. Start again once it can be had."
        source = self.embedding.wanted_source(archive)
        with suppress(InvalidModel):  # A path or a malformed name has no address.
            url = download_url(DEFAULT if source == "auto" else source)
            advice += f" With no internet here, copy {url} over, and start with --neural FILE."
        return [f"{_WEAKER} {advice}"]

    def for_clips(self, archive: Row) -> "Segmenter | None":
        """Any segmentation network serves a query, but only the archive's is worth waiting for."""
        return self.segmentation.adopted(archive) or self.segmentation.loaded

    def lanes(self, archive: Row) -> list[Lane]:
        """The lanes of neural jobs that this process can serve now."""
        usable = [loader.adopted(archive) is not None for loader in self.both if loader.adopted_id(archive)]
        if self.loading or not any(usable):
            return []
        return [Lane.UPLOAD_NEURAL, Lane.BULK_NEURAL, *([Lane.BOTH_NETWORKS] if all(usable) else [])]
