"""The commands that look for people."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxseek.commandline.flags import with_archive
from voxseek.inputs import Identification, Search, file_name

from . import output
from .arguments import audio, fields_of, given
from .output import note, print_json, print_table, times

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.results import Hit, Place, SearchResult

_SHOWN_LETTERS = 100


@click.command()
@click.argument("clip", required=False)
@click.option(
    "--format", "style", type=click.Choice(["table", "json", "csv", "rttm", "audacity"]), default="table"
)
@output.as_json
@fields_of(Search)
@with_archive()
def search(archive: "Archive", clip: str | None, style: str, as_json: bool, **options: Any) -> None:
    """Find the person in CLIP: audio, a speaker model, or - for standard input."""
    if clip is None and not any(options[name] for name in ("speaker", "voice", "recording")):
        raise click.UsageError("Say whom to find: a CLIP, --speaker NAME, --voice ID or --recording ID.")
    if clip and clip != "-" and not (Path(clip).suffix or Path(clip).exists()):
        raise click.UsageError(f"{clip} is not a file. To search for a name, put --speaker before it.")
    if as_json and style not in ("table", "json"):
        raise click.UsageError(f"Give either --json or --format {style}.")
    result = archive.search(None if clip is None else audio(clip), **given(options))
    for notice in result.notices:
        note(notice)
    if as_json or style == "json":
        print_json(result)
    elif style == "table":
        print_hits(result, int(options["offset"] or 0))
    else:
        from voxseek.exports.hits import export_hits

        if style == "audacity" and len({hit.recording_id for hit in result.hits}) > 1:
            note("These labels are from several recordings. Choose one with --hit-recording ID.")
        name = None if clip in (None, "-") else file_name(str(clip))
        click.echo(export_hits(result.hits, style, Search.checked(**given(options)), name).read(), nl=False)
    if result.next_offset is not None and result.hits:
        rest = "more matches may follow" if result.hits[-1].match else "more follow, but none is a match"
        note(
            f"Cut short by --limit after {len(result.hits):,} hits: {rest}."
            f" Raise --limit, or add --offset {result.next_offset}."
        )


def print_hits(result: "SearchResult", offset: int = 0) -> None:
    from voxseek.exports.hits import recording_names

    names = recording_names(result.hits)
    has_words = any(_says(at) for hit in result.hits for at in (hit, *hit.airings, *hit.other_voices))

    def where(at: "Place") -> list[object]:
        name = names[at.recording_id] + " (offline)" * at.offline
        return [name, at.channel, at.speaker, times(at.segments), at.voice_id, *[_says(at)] * has_words]

    def rows(rank: object, hit: "Hit") -> list[Sequence[object]]:
        verdict = ["yes" if hit.match else "no", f"{hit.score:.1f}", f"{hit.expected_false:.2g}"]
        return [
            [rank, *verdict, *where(hit)],
            *(["", "", "", "also in", *where(at)] for at in hit.airings),
            *(row for other in hit.other_voices for row in rows("", other)),
        ]

    print_table(
        ["#", "match", "score", "exp. false", "recording", "ch.", "speaker", "talks at", "voice"]
        + ["says"] * has_words,
        (row for rank, hit in enumerate(result.hits, offset + 1) for row in rows(rank, hit)),
        empty="No hits.",
    )
    note(f"Searched {result.searched:,} voices with {' and '.join(result.engines)}.")


def _says(at: "Place") -> str:
    words = " ".join(segment.text for segment in at.segments if segment.text)
    return words if len(words) <= _SHOWN_LETTERS else f"{words[:_SHOWN_LETTERS]}..."


@click.command()
@click.argument("clip", required=False)
@output.as_json
@fields_of(Identification)
@with_archive()
def identify(archive: "Archive", clip: str | None, as_json: bool, **options: Any) -> None:
    """Name the voices in CLIP or --recording among the enrolled speakers."""
    result = archive.identify(None if clip is None else audio(clip), **given(options))
    if as_json:
        print_json(result)
        return
    rows = (
        [
            voice.speaker or "(unknown)",
            voice.channel,
            times(voice.segments),
            ", ".join(f"{one.name} ({one.expected_false:.2g})" for one in voice.candidates),
        ]
        for voice in result.voices
    )
    print_table(
        ["speaker", "ch.", "talks at", "candidates (expected false)"], rows, empty="Nobody talks there."
    )


@click.command()
@click.argument("first")
@click.argument("second")
@output.as_json
@with_archive("model", "neural", "segmentation", "threads")
def compare(archive: "Archive", first: str, second: str, as_json: bool) -> None:
    """Say whether two files hold the same person. It needs no archive."""
    result = archive.compare(audio(first), audio(second))
    for notice in result.notices:
        note(notice)
    if as_json:
        print_json(result)
        return
    if result.undecided:
        click.echo(f"Cannot tell: score {result.score:.1f}.")
        return
    odds = float(f"{1 / max(result.chance, 1e-9):.2g}")
    others = f"1 in {odds:,.0f}" if odds >= 2 else "most"
    verdict = "Probably the same person" if result.match else "No match"
    click.echo(f"{verdict}: score {result.score:.1f}, which {others} other people would reach.")
