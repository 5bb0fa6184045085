"""The `transcripts` commands."""

from typing import TYPE_CHECKING

import click

from voxseek.commandline.flags import with_archive

from . import output
from .arguments import CLIP, audio

if TYPE_CHECKING:
    from voxseek.archive import Archive


@click.group()
def transcripts() -> None:
    """Give recordings their words, which `turns show` and `search --text` then use."""


@transcripts.command("set")
@click.argument("id")
@click.argument("file", type=CLIP)
@output.as_json
@with_archive()
def set_transcript(archive: "Archive", id: str, file: str, as_json: bool) -> None:
    """Give the recording ID the words in FILE: SRT, WebVTT or Whisper's JSON."""
    taken = archive.set_transcript(id, audio(file))
    if as_json:
        output.print_json(taken)
    else:
        click.echo(
            f"Words taken in: {taken.words:,}, {'with' if taken.word_times else 'without'} word times."
        )


@transcripts.command()
@click.argument("id")
@with_archive()
def erase(archive: "Archive", id: str) -> None:
    """Erase the words of the recording ID."""
    archive.erase_transcript(id)
