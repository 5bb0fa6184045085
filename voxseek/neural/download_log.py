"""A download's progress as lines in the log, which suit a terminal and a server's JSON alike."""

import io
import logging
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)


class LoggedProgress(tqdm):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        line = "Downloading a model, once: {n_fmt}B of {total_fmt}B ({desc})"
        super().__init__(**options | {"bar_format": line, "mininterval": 3, "file": io.StringIO()})

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # An empty one would clear the bar.
            log.info("%s", self)
