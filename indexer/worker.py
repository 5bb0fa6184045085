"""The `worker` command."""

import logging
import os
import signal
import threading
from typing import Any

import click

from voxseek.commandline.flags import AUTO_INDEX, WORKER, announce, flags

# Container runtimes kill a process some time after SIGTERM; the compose file allows 30 s.
_GRACE_SECONDS = 20


@click.command()
@flags(*WORKER, *AUTO_INDEX)
@click.option("--attached", is_flag=True, hidden=True, help="Stop when standard input closes.")
def worker(attached: bool, **settings: Any) -> None:
    """Index queued recordings until stopped."""
    from voxseek.archive import Archive
    from voxseek.runtime.logs import log_as_json
    from voxseek.services.admin.housekeeping import housekeeping

    from .pool import WorkerPool

    log_as_json()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    if attached:
        threading.Thread(target=_stop_with_parent, args=[_take_stdin(), stop], daemon=True).start()
    with Archive(serving=True, **settings) as archive:
        if attached:
            logging.getLogger("voxseek.services.shared.networks").disabled = True  # The server says it once.
        else:
            announce(archive)
        if archive.settings.workers:
            archive.services.operations.start_network()
        with (
            archive.services.webhook.delivering(),
            WorkerPool(archive, grace=_GRACE_SECONDS),
            archive.services.auto_index.running(),
            housekeeping(archive.services.operations, archive.services.erasures),
        ):
            while not stop.wait(1):  # Windows delivers signals only between waits.
                pass


def _take_stdin() -> int:
    """Move standard input to a descriptor of our own, and leave the null device in its place.

    On Windows, loading SciPy's BLAS touches standard input, and hangs while a thread is reading it.
    """
    pipe, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    return pipe


def _stop_with_parent(pipe: int, stop: threading.Event) -> None:
    os.read(pipe, 1)
    stop.set()
