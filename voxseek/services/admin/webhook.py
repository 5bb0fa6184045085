"""Delivering the outbox to the webhook: one event at a time, oldest first, with exponential back-off."""

import logging
import random
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from voxseek.errors import NotFound, Unavailable
from voxseek.results import WebhookStatus
from voxseek.runtime.background import in_background, logging_errors
from voxseek.services.jobs.adoption import offer_networks
from voxseek.services.shared.core import Service
from voxseek.services.shared.leasing import renewing
from voxseek.store import audit, events, leases
from voxseek.store.database import Connection

if TYPE_CHECKING:
    from voxseek.services.admin.webhook_receiver import Receiver

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 1.0
_FIRST_DELAY, _LONGEST_DELAY = 1.0, 300.0
_UNATTENDED_SECONDS = 30


class Webhook(Service):
    @contextmanager
    def delivering(self) -> Iterator[None]:
        """Deliver in the background, if this process was given the webhook."""
        if self.settings.webhook is None:
            yield
            return
        # Whoever restarts it has probably mended something. A full disk must not stop the start.
        with suppress(Unavailable), self._core.database.write() as connection:
            leases.end_delay(connection, leases.WEBHOOK)
        with in_background(self._deliver_until):
            yield

    def deliver_waiting(self) -> None:
        """Deliver here and now, until none is left, one fails, or another process is at it."""
        if self.settings.webhook is not None:
            with closing(self._receiver()) as receiver:
                while self._deliver_next(receiver):
                    pass

    def skip(self) -> str:
        """Drop the oldest event, and return its id."""
        with self._core.database.write() as connection:
            if (event := events.oldest(connection)) is None:
                raise NotFound("No event is waiting.")
            events.remove(connection, event.id)
            leases.end_delay(connection, leases.WEBHOOK)
            audit.record(connection, "skip", f"event {event.id}")
        return str(event.id)

    def remove(self) -> int:
        """Record no more events, and return how many that waited were dropped."""
        with self._core.database.write() as connection:
            leases.remove(connection, leases.WEBHOOK)
            audit.record(connection, "remove", "webhook")
            return events.remove_all(connection)

    def _receiver(self) -> "Receiver":
        from voxseek.services.admin.webhook_receiver import Receiver  # Few commands need httpx.

        return Receiver(self.settings.webhook or "", self.settings.webhook_secret or "")

    def _deliver_until(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with logging_errors("The webhook"), closing(self._receiver()) as receiver:
                while not stopping.is_set():
                    if not self._deliver_next(receiver):
                        stopping.wait(_POLL_SECONDS)
            stopping.wait(_OUTAGE_SECONDS)

    def _awaits_first_networks(self) -> bool:
        """Until an archive has its networks, nobody can say whether a second pass will follow."""
        core = self._core
        if core.networks.off or not self.settings.workers:
            return False
        was_loading, archive = core.networks.loading, offer_networks(core)
        return (was_loading or core.networks.loading) and not (archive.neural_id or archive.segmentation_id)

    def _deliver_next(self, receiver: "Receiver") -> bool:
        """No transaction is open during the request. None is durable: undoing one only repeats an event."""
        core, name, seconds = self._core, leases.WEBHOOK, self.settings.lease
        with core.database.read() as connection:  # Looking takes no lock from those who write.
            if not (events.oldest(connection) and (lease := leases.find(connection, name))):
                return False
        if lease.overdue < 0 or self._awaits_first_networks():
            return False
        with core.database.write(durable=False) as connection:
            event = events.oldest(connection)
            if event is None or (token := leases.take(connection, name, seconds)) is None:
                return False
        with renewing(core, partial(leases.renew, name=name, token=token, seconds=seconds)):
            failure = receiver.post(event)
        with core.database.write(durable=False) as connection:
            if failure is None:
                events.remove(connection, event.id)
                leases.release(connection, name, token, {}, 0)
                return True
            failures = lease.outcome.get("failures", 0) + 1
            delay = max(back_off(failures), failure.least_delay)
            leases.release(connection, name, token, {"failures": failures, "error": failure.cause}, delay)
        log.warning("Event %s was not delivered. %s", event.id, failure.cause)
        return False


def back_off(failures: int) -> float:
    """It doubles, with jitter."""
    return min(_FIRST_DELAY * 2.0 ** min(failures - 1, 64), _LONGEST_DELAY) * random.uniform(0.8, 1)


def webhook_status(connection: Connection) -> WebhookStatus | None:
    lease, oldest = leases.find(connection, leases.WEBHOOK), events.oldest(connection)
    if lease is None:
        return None
    if oldest is None:
        return WebhookStatus(waiting=0, oldest_seconds=0, failures=0, error=None)
    unattended = min(lease.overdue, oldest.age) > _UNATTENDED_SECONDS
    return WebhookStatus(
        waiting=events.count(connection),
        oldest_seconds=round(oldest.age, 1),
        failures=lease.outcome.get("failures", 0),
        error="No process with --webhook is running." if unattended else lease.outcome.get("error"),
    )
