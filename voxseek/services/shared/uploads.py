"""Keeping uploaded audio, in the data folder or in a bucket.

A recording stores its object's whole URL, so any process finds and erases it, whatever its own settings.
An object is listed for removal before it is written, and the transaction that refers to it strikes it off.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from voxseek.errors import Unavailable
from voxseek.files import s3
from voxseek.services.shared.core import Core
from voxseek.store import retention
from voxseek.store.audio import ABANDONED_SECONDS, Upload
from voxseek.store.database import Connection

_SLOWEST_BYTES_PER_SECOND = 100_000


@contextmanager
def keeping(core: Core, upload: Upload) -> Iterator[Connection]:
    """Make the upload durable under the name `upload.stored`, and give the transaction that refers to it."""
    if core.settings.uploads is None:
        with upload.keep(), core.database.write() as connection:
            yield connection
        return
    url = upload.stored = core.settings.uploads + upload.path.name
    with core.database.write() as connection:
        retention.expect_upload(connection, url, ABANDONED_SECONDS + upload.size / _SLOWEST_BYTES_PER_SECOND)
    is_kept = False
    try:
        s3.put(upload.path, url)
        with core.database.write() as connection:
            if not retention.is_expected(connection, url):
                raise Unavailable("Storing the upload took too long. Send it again.")
            yield connection
            if not upload.discarded:
                retention.forget_erased_uploads(connection, [url])
        is_kept = not upload.discarded
    finally:
        if not is_kept:
            with suppress(Unavailable):  # Housekeeping sees to it.
                with core.database.write() as connection:
                    retention.abandon_upload(connection, url)
                if upload.discarded:
                    remove_erased_uploads(core)


def remove_erased_uploads(core: Core) -> dict[int, str]:
    """Returns the erasures whose audio is out of reach, and why. A file is looked for until it is found."""
    removed, unreachable, away = [], {}, dict[str, str]()
    with core.database.read() as connection:
        pending = retention.erased_uploads_left(connection)
    for name, erasure in pending:
        bucket = s3.split(name)[0] if name.startswith(s3.SCHEME) else ""
        try:
            if bucket in away:
                unreachable[erasure] = away[bucket]
            elif bucket:
                if erasure == retention.ABANDONED:
                    s3.abort_uploads(name)
                s3.remove(name)
                removed.append(name)
            elif core.audio.remove(name):
                removed.append(name)
        except OSError:
            unreachable[erasure] = f"{core.audio.folder}, which may be unmounted or read-only."
        except s3.BucketUnavailable as error:
            unreachable[erasure] = f"the bucket. {error}"
            if not isinstance(error, s3.Denied):  # which may concern this object alone
                away[bucket] = unreachable[erasure]
    if removed:
        with suppress(Unavailable), core.database.write() as connection:  # The files are gone either way.
            retention.forget_erased_uploads(connection, removed)
    return unreachable


def abandon_overdue_uploads(core: Core) -> None:
    """Those of killed processes."""
    with core.database.read() as connection:
        overdue = retention.overdue_uploads(connection)
    for url in overdue:
        with core.database.write() as connection:
            retention.abandon_upload(connection, url)
