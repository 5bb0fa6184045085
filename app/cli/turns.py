"""The `turns` commands."""

from typing import TYPE_CHECKING, Any

import click

from voxseek.commandline.flags import with_archive
from voxseek.inputs import TurnChange, TurnExport

from . import output
from .arguments import CLIP, audio, fields_of, given
from .output import clock, note, print_json, print_table
from .reports import TURN_FORMATS, chosen_style, deliver, export_options

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.results import Turns


@click.group()
def turns() -> None:
    """Show who speaks when, and correct it."""


@turns.command()
@click.argument("id", required=False)
@export_options(*TURN_FORMATS)
@fields_of(TurnExport, but=("format",))
@with_archive()
def show(
    archive: "Archive", id: str | None, style: str, as_json: bool, out: str | None, **options: Any
) -> None:
    """Show the turns of the recording ID, or of all that a filter matches. --json prints a line for each."""
    if (style := chosen_style(style, as_json, out)) != "table" and (out or not as_json):
        deliver(archive.export_turns(id, **given(options | {"format": style})), out)
        return
    del options["frame_rate"], options["timecode"]
    if id is not None and any(options.values()):
        raise click.UsageError("Give either an id, or a filter: --meta, --after or --before.")
    if id is not None:
        _print(archive.turns(id), as_json)
        return
    cursor = None
    while True:
        page = archive.all_turns(cursor=cursor, **given(options))
        for recording in page.recordings:
            _print(recording, as_json)
        if not (cursor := page.next):
            return


@turns.command()
@click.argument("id")
@click.argument("file", type=CLIP)
@click.option("--names", is_flag=True, help="Take the file's labels as speakers' names.")
@output.as_json
@with_archive()
def replace(archive: "Archive", id: str, file: str, names: bool, as_json: bool) -> None:
    """Put the turns in FILE in place: RTTM, Audacity labels or JSON."""
    _print(archive.replace_turns(id, audio(file), names=names), as_json)


@turns.command()
@click.argument("id")
@click.option("--join", multiple=True, metavar="VOICE", help="Voices that are one person; give it for each.")
@output.as_json
@fields_of(TurnChange, but=("join",))
@with_archive()
def change(archive: "Archive", id: str, join: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Give a stretch to a voice, a new one or nobody; join voices; or say how many people talk."""
    _print(archive.change_turns(id, join=list(join) or None, **given(options)), as_json)


def _print(found: "Turns", as_json: bool) -> None:
    for notice in found.notices:
        note(notice)
    if as_json:
        print_json(found)
        return
    rows = (
        [
            found.name,
            f"{clock(turn.start)}-{clock(turn.end)}",
            turn.channel,
            turn.speaker and turn.speaker + "?" * (not turn.confirmed),
            turn.voice_id,
            turn.text,
        ]
        for turn in found.turns
    )
    print_table(
        ["recording", "at", "ch.", "speaker", "voice", "says"], rows, empty=f"Nobody talks in {found.name}."
    )
