"""Working through a backlog on all cores, and showing how far it is on standard error."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from voxseek.archive import Archive
from voxseek.errors import Unavailable
from voxseek.runtime.background import in_background
from voxseek.services.jobs.backlog import Backlog, Progress

from .pool import WorkerPool

_TICK_SECONDS = 0.5
_LOG_SECONDS = 15.0
_PACE_SECONDS = 300.0  # the time left goes by the pace over this long
_ANNOUNCEMENTS = {
    "loading": "The archive is searchable now. Waiting for the networks to load.",
    "neural": "The archive is searchable now. Ctrl-C leaves the second pass for a later run.",
}


class ProgressLine:
    """Puts progress into words."""

    def __init__(self) -> None:
        self._neural = False
        self._history: deque[tuple[float, float]] = deque()

    def line(self, progress: Progress, now: float) -> str:
        neural = progress.stage == "neural"
        if neural != self._neural or not progress.seconds_done:  # Starting up says nothing about the pace.
            self._neural = neural
            self._history.clear()
        self._history.append((now, progress.seconds_done))
        while now - self._history[0][0] > _PACE_SECONDS:
            self._history.popleft()
        line = (
            f"{'Second pass' if neural else 'Indexing'}: {progress.seconds_done / 3600:,.2f} of"
            f" {progress.seconds / 3600:,.2f} hours,"
            f" {progress.recordings_done:,} of {progress.recordings:,} files"
        )
        then, done_then = self._history[0]
        if progress.stage == "walking":
            return f"{line}, still finding more"
        if progress.seconds_done < done_then + 1:  # Less is the rounding of a length, and gives no pace.
            return line
        left = (progress.seconds - progress.seconds_done) * (now - then) / (progress.seconds_done - done_then)
        return f"{line}, {_roughly(left)} left"


def work_through(archive: Archive, backlog: Backlog, first: Callable[[], None] = lambda: None) -> None:
    """Run the workers while `first` fills the backlog, and until it is done. With none, only fill it."""
    if archive.settings.workers:
        archive.services.operations.start_network()
    # Jobs at hand go straight back to the queue on Ctrl-C, for the next run.
    with (
        archive.services.webhook.delivering(),
        WorkerPool(archive, grace=0) as pool,
        _shown(lambda: backlog.progress(pool.workers)),
    ):
        first()
        if pool.workers:
            backlog.finish(pool.workers[0], work=False)
    archive.services.webhook.deliver_waiting()


@contextmanager
def _shown(ask: Callable[[], Progress]) -> Iterator[None]:
    """One line that changes on a terminal; a new line now and then in a log."""
    console = Console(file=sys.stderr, highlight=False, markup=False, soft_wrap=True)
    status, live = (
        ProgressLine(),
        Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False),
    )

    def follow(done: threading.Event) -> None:
        stage, log_at = "", time.monotonic() + 2
        while not done.wait(_TICK_SECONDS):
            with suppress(Unavailable):
                progress, now = ask(), time.monotonic()
                if progress.stage != stage and progress.stage in _ANNOUNCEMENTS:
                    console.print(_ANNOUNCEMENTS[progress.stage])
                stage = progress.stage
                if stage in ("loading", "done"):
                    live.update("", refresh=True)
                    continue
                line = status.line(progress, now)
                if console.is_interactive:
                    live.update(Text(line), refresh=True)
                elif now >= log_at:
                    console.print(line)
                    log_at = now + _LOG_SECONDS

    with live, in_background(follow):
        yield


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
