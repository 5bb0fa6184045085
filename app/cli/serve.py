"""The `serve` command."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

import click

from voxseek.commandline.flags import announce, flags
from voxseek.errors import InvalidInput
from voxseek.runtime.background import in_background
from voxseek.settings import Settings

_DRAIN_SECONDS = 20


@click.command()
@flags(*(name for name in Settings.model_fields if name != "webhook_secret"))
def serve(**given: Any) -> None:
    """Run the API, the web page and the workers."""
    import uvicorn

    from voxseek.archive import Archive

    from ..api.gate import is_exposed
    from ..api.metrics import SHARED_FOLDER

    with Archive(**given) as archive:
        settings = archive.settings
        if settings.auto_index:
            archive.services.auto_index.check()
        announce(archive)
        if is_exposed(settings) and not archive.services.access.has_keys():
            raise InvalidInput(
                f"Serving on {settings.proxy_host or settings.host} needs an API key. Set VOXSEEK_API_KEY,"
                " or make one with `voxseek keys create NAME --scope admin`."
            )
    _check_port(settings)
    os.environ.update(settings.environment())
    os.environ.pop("VOXSEEK_MODEL", None)  # The archive holds it now, and a reindex may replace it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn passes it on once it has drained.
    with ExitStack() as stack:
        if settings.processes > 1:
            os.environ[SHARED_FOLDER] = stack.enter_context(TemporaryDirectory(prefix="voxseek-metrics-"))
        if settings.workers or settings.auto_index:  # A long walk would slow the API's own process.
            stack.enter_context(in_background(_supervise_worker, wait=None))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        click.echo(f"Serving on http://{host}:{settings.port}", err=True)
        uvicorn.run(
            "voxseek.app.api.application:app_from_environment",
            factory=True,
            http="voxseek.app.api.connection:BoundedProtocol",
            ws="none",
            host=settings.host,
            port=settings.port,
            workers=settings.processes,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            timeout_worker_healthcheck=60,
        )


def _check_port(settings: Settings) -> None:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise InvalidInput(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}."
        ) from error


def _supervise_worker(done: threading.Event) -> None:
    """Keep one running. It watches its standard input, so it never outlives this process."""
    command = [sys.executable, "-P", "-m", str(__package__), "worker", "--attached"]
    while not done.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
            while not done.wait(0.5) and worker.poll() is None:
                pass
        done.wait(0.5)
