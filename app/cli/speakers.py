"""The `speakers` and `feed` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from voxseek.commandline.flags import announce, with_archive
from voxseek.errors import VoxseekError
from voxseek.inputs import Paging, Part, SpeakerChange, SpeakerListing

from . import output
from .arguments import CLIP, audio, fields_of, given, out_option
from .output import clock, note, print_json, print_table, times

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.results import Speaker


@click.group()
def speakers() -> None:
    """Name people, correct them, ignore them or watch for them."""


@speakers.command("list")
@output.as_json
@fields_of(SpeakerListing)
@with_archive()
def list_speakers(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List the enrolled speakers."""
    page = archive.speakers(**given(options))
    if as_json:
        print_json(page)
        return
    _print_speakers(page.speakers)
    if page.next:
        note(f"There are more: add --cursor {page.next}")


@speakers.command()
@click.argument("name")
@output.as_json
@with_archive()
def show(archive: "Archive", name: str, as_json: bool) -> None:
    """Show a speaker's samples and rejections."""
    speaker = archive.speaker(name)
    if as_json:
        print_json(speaker)
        return
    said = [("sample", one) for one in speaker.samples] + [("not them", one) for one in speaker.rejections]
    rows = ([one.id, kind, one.name, times(one.segments), one.voice_id] for kind, one in said)
    print_table(["id", "kind", "recording", "talks at", "voice"], rows, empty="No samples.")
    _note_lapsed([name] if speaker.watch_lapsed else [])


@speakers.command()
@click.argument("name")
@click.argument("clips", nargs=-1, type=CLIP)
@click.option("--voice", "voices", multiple=True, help="A voice of the archive; repeatable.")
@fields_of(Part)
@with_archive()
def enrol(
    archive: "Archive", name: str, clips: tuple[str, ...], voices: tuple[str, ...], **options: Any
) -> None:
    """Add CLIPS, or voices that a search found, to the speaker NAME."""
    if not clips and not voices:
        raise click.UsageError("Give a clip or --voice.")
    if Path(name).suffix and Path(name).is_file():
        raise click.UsageError(f"{name} is a file. Give the speaker's name first.")
    if not voices:
        announce(archive)
    alike = [one.name for one in archive.speakers(name=name).speakers if one.name.lower() == name.lower()]
    if alike and name not in alike:
        note(f"{name} is a new speaker beside {alike[0]}. `voxseek speakers merge` joins them.")
    samples: list[dict[str, Any]] = [{"audio": audio(clip)} for clip in clips] + [
        {"voice": one} for one in voices
    ]
    for label, sample in zip(clips + voices, samples, strict=True):
        try:
            enrolled = archive.enrol(name, **sample, **given(options))
        except VoxseekError as error:
            raise click.ClickException(f"{label} and any after it were not enrolled. {error}") from error
        outcome = f"Enrolled {label}." if enrolled.added else f"{label} was enrolled already."
        note(" ".join([outcome, *enrolled.warnings]))
    _print_speakers([archive.speaker(name)])


@speakers.command()
@click.argument("name")
@click.argument("voice")
@with_archive()
def reject(archive: "Archive", name: str, voice: str) -> None:
    """Say that VOICE is not the speaker NAME."""
    _print_speakers([archive.reject(name, voice=voice)])


@speakers.command()
@click.argument("name")
@with_archive()
def confirm(archive: "Archive", name: str) -> None:
    """Confirm every voice for which NAME is suggested."""
    click.echo(f"Confirmed: {archive.confirm_matches(name).voices:,}.")


@speakers.command("remove-sample")
@click.argument("name")
@click.argument("sample")
@with_archive()
def remove_sample(archive: "Archive", name: str, sample: str) -> None:
    """Take back a SAMPLE or rejection, by its id in `speakers show`."""
    _print_speakers([archive.remove_sample(name, sample)])


@speakers.command()
@click.argument("speaker")
@fields_of(SpeakerChange)
@with_archive()
def update(archive: "Archive", speaker: str, name: str | None, **options: Any) -> None:
    """Rename, ignore or watch a SPEAKER."""
    _print_speakers([archive.update_speaker(speaker, new_name=name, **options)])


@speakers.command()
@click.argument("name")
@click.argument("into")
@with_archive()
def merge(archive: "Archive", name: str, into: str) -> None:
    """Move all that is known of NAME to INTO."""
    _print_speakers([archive.merge_speakers(name, into=into)])


@speakers.command()
@click.argument("name")
@with_archive()
def forget(archive: "Archive", name: str) -> None:
    """Erase a speaker and their enrolled clips. Recordings stay."""
    archive.forget(name)
    note("Erased.")


@speakers.command("model")
@click.argument("name")
@out_option(wav=False)
@with_archive()
def speaker_model(archive: "Archive", name: str, out: BinaryIO) -> None:
    """Write a speaker model, to search with later or elsewhere."""
    content = archive.speaker_model(name)
    out.write(content)


@speakers.command("sample-audio")
@click.argument("name")
@click.argument("sample")
@out_option(wav=True)
@with_archive()
def sample_audio(archive: "Archive", name: str, sample: str, out: BinaryIO) -> None:
    """Write an enrolled clip as WAV, by its SAMPLE id in `speakers show`."""
    for chunk in archive.services.speakers.stream_sample_audio(name, sample):
        out.write(chunk)


@click.command()
@click.option("--speaker", help="Only this speaker's alerts.")
@click.option("--newest-first", is_flag=True, help="Page backwards from the latest alert.")
@output.as_json
@fields_of(Paging)
@with_archive()
def feed(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List the matches of watched speakers in new recordings."""
    result = archive.feed(**given(options))
    if as_json:
        print_json(result)
        return
    rows = (
        [f"{one.at:%Y-%m-%d %H:%M}", one.speaker, one.name, times(one.segments), one.voice_id, one.answer]
        for one in result.alerts
    )
    print_table(
        ["found (UTC)", "speaker", "recording", "talks at", "voice", "answer"], rows, empty="Nothing new."
    )
    _note_lapsed(result.lapsed)
    note(f"{'There are more:' if result.more else 'Next time,'} add --cursor {result.next}")


def _print_speakers(listed: list["Speaker"]) -> None:
    rows = (
        [
            one.name,
            len(one.samples),
            clock(one.seconds),
            len(one.rejections),
            "yes" if one.ignored else "",
            "lapsed" if one.watch_lapsed else one.watch or "",
        ]
        for one in listed
    )
    print_table(["name", "samples", "speech", "rejections", "ignored", "watch"], rows, empty="No speakers.")
    _note_lapsed([one.name for one in listed if one.watch_lapsed])


def _note_lapsed(names: list[str]) -> None:
    for name in names:
        note(f"No alert can come for {name}: no usable sample is left. Enrol a clip or a voice.")
