"""The commands that report on named speakers."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from voxseek.commandline.flags import F, with_archive
from voxseek.common.dates import written
from voxseek.inputs import (
    AppearanceExport,
    AppearanceReport,
    CompanionReport,
    Input,
    TalkTimeReport,
    TurnFormat,
)

from . import output
from .arguments import fields_of, given
from .output import clock, note, note_undated, print_table, times

if TYPE_CHECKING:
    from collections.abc import Callable

    from voxseek.archive import Archive
    from voxseek.exports.export import Export

TURN_FORMATS = get_args(TurnFormat)
_BAR_WIDTH = 30


def export_options(*formats: str) -> "Callable[[F], F]":
    style = click.option("--format", "style", type=click.Choice(["table", *formats]), default="table")
    out = click.option("--out", type=click.Path(), help="Write a new file, in place of standard output.")
    return lambda command: style(output.as_json(out(command)))


def chosen_style(style: str, as_json: bool, out: str | None) -> str:
    if as_json and style not in ("table", "json"):
        raise click.UsageError(f"Give either --json or --format {style}.")
    if out and style == "table" and not as_json:
        raise click.UsageError("Say what to write to --out, with --format.")
    return "json" if as_json else style


def deliver(export: "Export", out: str | None) -> None:
    if out in (None, "-"):
        sys.stdout.buffer.writelines(export.chunks)
        sys.stdout.buffer.flush()
    else:
        os.umask(0o077)  # An export is as private as the archive.
        export.save(Path(str(out)))


def _report_options(model: type[Input]) -> "Callable[[F], F]":
    speaker = click.option("--speaker", multiple=True, metavar="NAME", help="Give it for each speaker.")
    return lambda command: speaker(fields_of(model, but=("speaker", "format"))(command))


@click.command()
@export_options(*TURN_FORMATS)
@_report_options(AppearanceExport)
@with_archive()
def appearances(archive: "Archive", style: str, as_json: bool, out: str | None, **options: Any) -> None:
    """List every appearance of some speakers, or of all."""
    if (style := chosen_style(style, as_json, out)) != "table":
        deliver(archive.export_appearances(**given(options | {"format": style})), out)
        return
    from voxseek.exports.naming import distinct_names

    found = archive.appearances(**given(options | {"frame_rate": None, "timecode": None}))
    names = distinct_names(found.appearances)
    rows = (
        [
            f"{one.speaker}{'' if one.confirmed else '?'}",
            (written(one.recorded_at, one.date_precision) or "").partition("T")[0],
            names[one.recording_id] + " (rebroadcast)" * bool(one.rebroadcast_of),
            clock(one.seconds),
            times(one.segments),
        ]
        for one in found.appearances
    )
    print_table(["speaker", "date", "recording", "talk", "talks at"], rows, empty="No appearances.")
    note_undated(found.undated)


@click.command()
@click.option("--out", type=click.Path(), required=True, help="A new ZIP file, or - for standard output.")
@_report_options(AppearanceReport)
@with_archive()
def clips(archive: "Archive", out: str, **options: Any) -> None:
    """Save each turn of a speaker at the source's own quality."""
    if out == "-" and sys.stdout.isatty():
        raise click.UsageError("This is not text, so send it to a file or a pipe, not the terminal.")
    deliver(archive.export_clips(**given(options)), out)
    if out != "-":
        from zipfile import ZipFile

        with ZipFile(out) as saved:
            names = saved.namelist()
        lacking = " Some audio could not be read: see missing.csv in it." * ("missing.csv" in names)
        note(f"{out} holds {sum(name.endswith('.wav') for name in names):,} clips.{lacking}")


@click.command("talk-time")
@export_options("json", "csv")
@_report_options(TalkTimeReport)
@with_archive()
def talk_time(archive: "Archive", style: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Show how long each speaker talks: in all, or by year, month or label."""
    if (style := chosen_style(style, as_json, out)) == "csv":
        deliver(archive.export_talk_time(**given(options)), out)
        return
    found = archive.talk_time(**given(options))
    note_undated(found.undated)
    if style == "json":
        _deliver_json(found.model_dump_json(), out)
        return
    by = [options["by"]] if options["by"] else []
    longest = max((row.seconds for row in found.rows), default=0) or 1
    rows = (
        [
            row.speaker,
            *[row.group or "(none)"] * len(by),
            clock(row.seconds),
            row.recordings,
            "#" * round(_BAR_WIDTH * row.seconds / longest),
        ]
        for row in found.rows
    )
    print_table(["speaker", *by, "talk", "recordings", ""], rows, empty="No named speaker talks there.")


@click.command()
@export_options("json", "csv")
@_report_options(CompanionReport)
@with_archive()
def companions(archive: "Archive", style: str, as_json: bool, out: str | None, **options: Any) -> None:
    """Show who appears with whom."""
    if (style := chosen_style(style, as_json, out)) == "csv":
        deliver(archive.export_companions(**given(options)), out)
        return
    found = archive.companions(**given(options))
    note_undated(found.undated)
    if style == "json":
        _deliver_json(found.model_dump_json(), out)
        return
    rows = (
        [pair.speaker, pair.companion, pair.recordings, clock(pair.seconds), clock(pair.companion_seconds)]
        for pair in found.pairs
    )
    header = ["speaker", "with", "recordings", "talk", "their talk"]
    print_table(header, rows, empty="No named speakers appear together.")


def _deliver_json(text: str, out: str | None) -> None:
    from voxseek.common.escaping import escaped
    from voxseek.exports.export import Export

    deliver(Export.of("report", "json", [escaped(text), "\n"]), out)
