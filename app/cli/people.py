"""The commands for the archive's people, and for the voices whose name is in doubt."""

from typing import TYPE_CHECKING, Any

import click

from voxseek.commandline.flags import with_archive
from voxseek.inputs import Recurrence, Reviewing

from . import output
from .arguments import fields_of, given
from .output import clock, note, note_undated, print_json, print_table, times

if TYPE_CHECKING:
    from voxseek.archive import Archive


@click.command()
@output.as_json
@fields_of(Recurrence)
@with_archive()
def recurring(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List the people who recur, most talk first."""
    from voxseek.exports.naming import distinct_names

    result = archive.recurring(**given(options))
    note_undated(result.undated)
    if result.linking:
        note("Some recordings are still being indexed, and their voices may be missing here.")
    if (shown := int(options["offset"] or 0) + len(result.people)) < result.total:
        note(f"Cut short by --limit: {result.total:,} people recur. Raise --limit, or add --offset {shown}.")
    if as_json:
        print_json(result)
        return
    names = distinct_names(voice for person in result.people for voice in person.voices)
    rows = (
        [
            person.speaker,
            person.recordings,
            clock(person.seconds),
            f"{names[person.voices[0].recording_id]} at {times(person.voices[0].segments[:1])}",
            person.voices[0].voice_id,
            person.id,
        ]
        for person in result.people
    )
    print_table(["speaker", "recordings", "talk", "listen in", "voice", "id"], rows, empty="Nobody recurs.")
    if result.people:
        note("Name one with `voxseek speakers enrol NAME --voice VOICE`.")


@click.command()
@click.argument("person_id", metavar="ID")
@click.option("--max-voices", type=int, default=100, help="Voices to list.")
@output.as_json
@with_archive()
def person(archive: "Archive", person_id: str, max_voices: int, as_json: bool) -> None:
    """List the voices of the person with this ID in `recurring`, most talk first."""
    found = archive.person(person_id, max_voices=max_voices)
    if as_json:
        print_json(found)
        return
    rows = (
        [
            voice.name,
            clock(voice.seconds),
            times(voice.segments),
            voice.speaker,
            voice.suggested,
            voice.voice_id,
        ]
        for voice in found.voices
    )
    print_table(["recording", "talk", "talks at", "speaker", "suggested", "voice"], rows, empty="No voices.")


@click.command()
@output.as_json
@fields_of(Reviewing)
@with_archive()
def review(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List the voices whose name is in doubt."""
    queue = archive.review(**given(options))
    if as_json:
        print_json(queue)
        return
    rows = (
        [one.candidate, f"{one.score:.1f}", one.name, times(one.clearest), one.voice_id]
        for one in queue.voices
    )
    print_table(["is this", "score", "recording", "clearest at", "voice"], rows, empty="Nothing is in doubt.")
    if queue.voices:
        note(
            "Answer with `voxseek speakers enrol NAME --voice VOICE` or `voxseek speakers reject NAME VOICE`."
        )
    if queue.next:
        note(f"There are more speakers: add --cursor {queue.next}")
