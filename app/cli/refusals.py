"""The `refusals` commands."""

from typing import TYPE_CHECKING, Any

import click

from voxseek.commandline.flags import with_archive
from voxseek.inputs import Paging

from . import output
from .arguments import fields_of, given
from .output import note, print_json, print_table

if TYPE_CHECKING:
    from voxseek.archive import Archive


@click.group()
def refusals() -> None:
    """List and dismiss the files that were refused."""


@refusals.command("list")
@output.as_json
@fields_of(Paging)
@with_archive()
def list_refusals(archive: "Archive", as_json: bool, **options: Any) -> None:
    """List the files that uploads and `voxseek index` refused, newest first."""
    page = archive.refusals(**given(options))
    if as_json:
        print_json(page)
        return
    rows = (
        [one.id, f"{one.time:%Y-%m-%d %H:%M:%S}", one.path or one.name, one.cause] for one in page.refusals
    )
    print_table(["id", "time (UTC)", "file", "cause"], rows, empty="No refusals.")
    if page.next:
        note(f"There are more: add --cursor {page.next}")


@refusals.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Dismiss every refusal.")
@with_archive()
def dismiss(archive: "Archive", ids: tuple[str, ...], everything: bool) -> None:
    """Take refusals off the list, by their IDS."""
    if bool(ids) == everything:
        raise click.UsageError("Give either ids, or --all.")
    for one in set(ids):
        archive.dismiss_refusal(one)
    note(f"Dismissed {archive.dismiss_refusals().refusals if everything else len(set(ids)):,}.")
