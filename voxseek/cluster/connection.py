"""Joining a Ray cluster. This is the first to import Ray, which reads its variables when imported."""

import logging
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

from voxseek.errors import InvalidInput, Unavailable
from voxseek.settings import Settings
from voxseek.store.database import database_url

_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # A late call would otherwise start a cluster of its own.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # It takes SIGTERM for a crash.
}
_KNOCK_SECONDS = 5

_joining = threading.Lock()


def check(settings: Settings) -> tuple[str, int]:
    """Refuse settings that no cluster can serve, and return the address of its head."""
    if database_url(settings.database, settings.data).get_backend_name() == "sqlite":
        raise InvalidInput(
            "--ray needs PostgreSQL, since every node reads the database. Add --database postgresql://...;"
            " `voxseek backup` and `voxseek restore` carry an SQLite archive over."
        )
    host, _, port = str(settings.ray).rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InvalidInput(
            "--ray takes the HOST:PORT of the cluster's head, as `ray start --head` prints it."
        )
    if find_spec("ray") is None:
        raise InvalidInput("--ray needs the ray extra: pip install -e '.[ray]' in the checkout.")
    return host.strip("[]"), int(port)


def connect(settings: Settings) -> None:
    """Join the cluster, unless this process has already."""
    head = check(settings)
    with _joining:
        os.environ.update(_VARIABLES)
        import ray

        if ray.is_initialized():
            return
        try:
            socket.create_connection(head, _KNOCK_SECONDS).close()  # Ray would keep trying for minutes.
            with ThreadPoolExecutor(1) as aside:  # On the main thread, Ray takes over SIGTERM.
                aside.submit(
                    ray.init, settings.ray, logging_level=logging.ERROR, log_to_driver=False
                ).result()
        except (OSError, RuntimeError, ray.exceptions.RayError) as error:
            raise Unavailable(
                f"Cannot join the Ray cluster at {settings.ray} ({error}). Its head must be up, and this"
                " machine must be one of its nodes: `ray start --address`."
            ) from error
