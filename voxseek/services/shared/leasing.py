"""Keeping a lease alive while its work lasts."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from voxseek.errors import Unavailable
from voxseek.runtime.background import in_background
from voxseek.services.shared.core import Core
from voxseek.store.database import Connection


def renewing(core: Core, renew: Callable[[Connection], object]) -> AbstractContextManager[None]:
    def run(done: threading.Event) -> None:
        while not done.wait(core.settings.lease / 3):
            with suppress(Unavailable), core.database.write() as connection:
                renew(connection)

    return in_background(run, wait=0)
