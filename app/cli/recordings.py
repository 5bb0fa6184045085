"""The `recordings` commands."""

from typing import TYPE_CHECKING, Any, BinaryIO

import click

from voxseek.commandline.flags import announce, with_archive
from voxseek.commandline.terminal import escaped
from voxseek.common.dates import written
from voxseek.common.metadata import values_of
from voxseek.inputs import Filter, Listing, NewRecording, Part, RecordingChange

from . import output
from .arguments import CLIP, audio, fields_of, given, out_option
from .output import clock, note, note_undated, print_json, print_table, times

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.results import Recording


@click.group()
def recordings() -> None:
    """List, add, change, export and erase recordings."""


@recordings.command("list")
@output.as_json
@fields_of(Listing)
@with_archive()
def list_recordings(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List recordings, oldest first."""
    page = archive.recordings(**given(options))
    note_undated(page.undated)
    if as_json:
        print_json(page)
        return
    from voxseek.exports.naming import distinct_names

    names = distinct_names(page.recordings)
    rows = (
        [
            one.id,
            "offline" if one.offline else one.status,
            one.seconds and clock(one.seconds),
            len(one.voices),
            names[one.id],
            one.error,
        ]
        for one in page.recordings
    )
    print_table(["id", "status", "length", "voices", "name", "error"], rows, empty="No recordings.")
    if page.next:
        note(f"There are more: add --cursor {page.next}")


@recordings.command()
@click.argument("id")
@output.as_json
@with_archive()
def show(archive: "Archive", id: str, as_json: bool) -> None:
    """Show a recording and its voices."""
    _print(archive.recording(id), as_json)


@recordings.command()
@click.argument("file", type=CLIP)
@output.as_json
@fields_of(NewRecording)
@with_archive()
def add(archive: "Archive", file: str, as_json: bool, **options: Any) -> None:
    """Store a copy of FILE and index it. `voxseek index` leaves files where they are."""
    announce(archive)
    _print(archive.add(audio(file), **given(options)), as_json)


@recordings.command()
@click.argument("id")
@click.option("--remove-meta", multiple=True, metavar="KEY", help="Remove a metadata key; repeatable.")
@output.as_json
@fields_of(RecordingChange)
@with_archive()
def update(archive: "Archive", id: str, remove_meta: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Change a recording's name, date or metadata."""
    options["metadata"] |= dict.fromkeys(remove_meta)
    _print(archive.update(id, **given(options)), as_json)


@recordings.command()
@click.argument("id")
@out_option(wav=True)
@fields_of(Part)
@with_archive()
def excerpt(archive: "Archive", id: str, out: BinaryIO, **options: Any) -> None:
    """Write a part of a recording as audio."""
    for chunk in archive.services.recordings.stream_excerpt(id, **given(options)):
        out.write(chunk)


@recordings.command("model")
@click.argument("voice")
@out_option(wav=False)
@with_archive()
def voice_model(archive: "Archive", voice: str, out: BinaryIO) -> None:
    """Write a VOICE as a speaker model, to search with later or elsewhere."""
    content = archive.voice_model(voice)
    out.write(content)


@recordings.command()
@click.argument("id", required=False)
@with_archive()
def retry(archive: "Archive", id: str | None) -> None:
    """Queue a failed recording again, or all of them."""
    if queued := archive.retry(id).recordings:
        click.echo(f"Queued {queued:,}. A running server or `voxseek worker` indexes them.")
    else:
        click.echo("Queued nothing: only a recording that failed and still has its audio can be retried.")


@recordings.command()
@click.argument("ids", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Only say what would be erased.")
@click.option("--yes", is_flag=True, help="Erase by filter without asking.")
@fields_of(Filter)
@with_archive()
def erase(archive: "Archive", ids: tuple[str, ...], dry_run: bool, yes: bool, **options: Any) -> None:
    """Erase recordings by their IDS, or by a filter. Audio indexed in place is never touched."""
    if bool(ids) == any(options.values()):
        raise click.UsageError("Give either ids, or a filter: --meta, --contains, --after or --before.")
    if ids:
        found = {recording.id: recording for recording in map(archive.recording, ids)}
        chosen, count = list(found), len(found)
        for one in [] if dry_run else chosen:
            archive.erase(one)
        if left := {twin for recording in found.values() for twin in recording.duplicates} - found.keys():
            note(f"The same sound stays in the archive as: {' '.join(sorted(left))}")
    else:
        result = archive.erase_matching(**given(options))
        note_undated(result.undated)
        if result.recordings and not dry_run:
            if not yes:
                click.confirm(f"Erase {result.recordings:,} recordings for good?", abort=True, err=True)
            result = archive.erase_matching(dry_run=False, **given(options))
        chosen, count = result.ids, result.recordings
    for one in chosen:
        click.echo(escaped(one))
    note(f"{'Would erase' if dry_run else 'Erased'} {count:,}.")
    if count > len(chosen):
        note(f"Only the first {len(chosen):,} are listed.")


def _print(recording: "Recording", as_json: bool) -> None:
    if as_json:
        print_json(recording)
        return
    facts = recording.model_dump(
        mode="json", include={"id", "name", "status", "error", "seconds", "recorded_at", "path"}
    )
    if recording.date_precision:
        facts["recorded_at"] = written(recording.recorded_at, recording.date_precision)
    labels = [(f"meta.{key}", text) for key, held in recording.metadata.items() for text in values_of(held)]
    for name, value in [*given(facts).items(), *labels]:
        click.echo(escaped(f"{name}: {value}"))
    for path in recording.paths[1:]:
        click.echo(escaped(f"also at: {path}"))
    if recording.offline:
        click.echo("It is offline: its file is out of reach.")
    if recording.duplicates:
        click.echo(escaped(f"same sound as: {' '.join(recording.duplicates)}"))
    for notice in recording.notices:
        click.echo(escaped(notice))
    rows = (
        [one.id, one.channel, one.speaker, clock(one.seconds), times(one.segments)]
        for one in recording.voices
    )
    print_table(["voice", "ch.", "speaker", "talk", "talks at"], rows, empty="No voices.")
