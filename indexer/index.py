"""The `index` command."""

import signal
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import click

from voxseek.commandline.flags import ARCHIVE, announce, flags
from voxseek.commandline.terminal import escaped

if TYPE_CHECKING:
    from voxseek.services.ingest.importing import Imported

FLAGS = (*ARCHIVE, "workers", "lease", "patience", "webhook")

_EXAMPLES = 10


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--metadata", metavar="FILE.csv", help="A sheet with a path column, and name, recorded_at or others."
)
@click.option("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="How the sheet writes its dates.")
@click.option("--restore-erased", is_flag=True, help="Also index files whose recording was erased.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
@flags(*FLAGS)
def index(
    paths: tuple[str, ...],
    metadata: str | None,
    dates: Literal["dmy", "mdy", "ymd"] | None,
    restore_erased: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Index files, folders and s3://BUCKET/PREFIX where they are.

    Run again, it does only what is new, changed or unfinished. With --workers 0 it only queues.
    """
    from voxseek.archive import Archive

    from .progress import work_through

    with resumable(), Archive(serving=True, **settings) as archive:
        run = archive.services.imports.start_import(
            *paths, metadata=metadata, dates=dates, restore_erased=restore_erased
        )
        announce(archive)
        work_through(archive, run.backlog, run.register)
        report = run.report()
    click.echo("\n".join(map(escaped, [report.model_dump_json()] if as_json else _lines(report))).encode())
    if report.failed:
        raise click.ClickException(f"{len(report.failed):,} could not be indexed.")


@contextmanager
def resumable() -> Iterator[None]:
    """End on Ctrl-C or SIGTERM with the jobs at hand back in the queue."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Stopped. What is done is kept; run it again to go on.", err=True)
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _lines(report: "Imported") -> Iterator[str]:
    out_of_reach = "Its file is out of reach. The recording stays searchable."
    yield from _listed("Skipped", [(one.path, one.reason) for one in report.skipped])
    yield from _listed("Offline", [(path, out_of_reach) for path in report.offline])
    yield from _listed(
        "Rows not used", [(f"line {row.line}: {row.path}", row.reason) for row in report.unused_rows]
    )
    yield from _listed("Damaged", [(one.path, one.reason) for one in report.damaged])
    yield from _listed("Could not be indexed", [(one.path, one.reason) for one in report.failed], most=1000)
    counts = {
        "new": report.new,
        "changed": report.changed,
        "moved": report.moved,
        "copies of others": report.copies,
        "unchanged": report.unchanged,
        "updated from the sheet": report.described,
        "with a transcript taken in or dropped": report.transcripts,
    }
    found = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    yield f"Recordings: {found or 'none found'}. Searchable: {report.audio_hours:,.2f} hours."
    if report.queued:
        yield f"Queued: {report.queued:,}. A running server or `voxseek worker` indexes them."


def _listed(title: str, entries: Sequence[tuple[str, str]], most: int = _EXAMPLES) -> Iterator[str]:
    by_reason = defaultdict(list)
    for subject, reason in entries:
        by_reason[reason].append(subject)
    if entries:
        yield f"{title} ({len(entries):,}):"
    for reason, subjects in by_reason.items():
        yield f"  {reason}"
        yield from (f"    {subject}" for subject in subjects[:most])
        if len(subjects) > most:
            yield f"    and {len(subjects) - most:,} more, which --json lists"
