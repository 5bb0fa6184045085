"""The `metadata` commands."""

from typing import TYPE_CHECKING, Any

import click

from voxseek.commandline.flags import with_archive
from voxseek.commandline.terminal import escaped
from voxseek.inputs import BulkUpdate, MetadataQuery

from . import output
from .arguments import fields_of, given
from .output import note, note_undated, print_json, print_table

if TYPE_CHECKING:
    from voxseek.archive import Archive


@click.group()
def metadata() -> None:
    """List the labels in use, and set labels and dates by filter."""


@metadata.command("list")
@click.argument("key", required=False)
@output.as_json
@fields_of(MetadataQuery, but=("key",))
@with_archive()
def list_metadata(archive: "Archive", key: str | None, as_json: bool, **options: Any) -> None:
    """List the keys in use, or the values of one KEY. The most used come first."""
    found = archive.metadata_in_use(key, **given(options))
    if as_json:
        print_json(found)
        return
    rows = ([one.recordings, one.text] for one in found.suggestions)
    print_table(["recordings", "key" if key is None else "value"], rows, empty="None is in use.")
    if found.more:
        note("There are more: raise --limit, or narrow with --part.")


@metadata.command()
@click.option("--remove-meta", multiple=True, metavar="KEY", help="Remove a whole key; repeatable.")
@click.option("--dry-run", is_flag=True, help="Only say which recordings it finds.")
@click.option("--yes", is_flag=True, help="Change them without asking.")
@fields_of(BulkUpdate, but=("dry_run",))
@with_archive()
def update(
    archive: "Archive", remove_meta: tuple[str, ...], dry_run: bool, yes: bool, **options: Any
) -> None:
    """Change the date or metadata of every recording that a filter finds."""
    options["set"] |= dict.fromkeys(remove_meta)
    result = archive.update_matching(**given(options))
    note_undated(result.undated)
    if result.recordings and not dry_run:
        if not yes:
            click.confirm(f"Change {result.recordings:,} recordings?", abort=True, err=True)
        result = archive.update_matching(**given(options | {"dry_run": False}))
    for one in result.ids:
        click.echo(escaped(one))
    note(f"{'Would change' if dry_run else 'Changed'} {result.recordings:,}.")
    if result.recordings > len(result.ids):
        note(f"Only the first {len(result.ids):,} are listed.")
