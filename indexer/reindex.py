"""The `reindex` command."""

import os
from typing import Any

import click

from voxseek.commandline.flags import flags
from voxseek.settings import variable

from .index import FLAGS, resumable


@click.command()
@click.option(
    "--model",
    metavar="FILE",
    envvar=variable("model"),
    help=f"The new model, from `voxseek train`. Default: the packaged one. [{variable('model')}]",
)
@flags(*(name for name in FLAGS if name != "model"))
def reindex(model: str | None, **settings: Any) -> None:
    """Move the archive to another model. It stays searchable meanwhile.

    Run again, it does only what is left. With --workers 0 it only queues.
    """
    from voxseek.archive import Archive

    from .progress import work_through

    os.environ.pop(variable("model"), None)  # As a setting, it names the model that the archive has already.
    with resumable(), Archive(serving=True, **settings) as archive:
        queued = archive.reindex(model).recordings
        work_through(archive, archive.services.imports.backlog())
        left, worked = archive.services.imports.on_earlier_models(), archive.settings.workers > 0
    if worked:
        click.echo(f"Reindexed: {max(0, queued - left.offline - left.in_reach):,}.")
    else:
        click.echo(f"Queued: {queued:,}. A running server or `voxseek worker` indexes them.")
    if left.erased:
        click.echo(
            f"{left.erased:,} stay on the old model, as their audio is gone. Searches still find them."
        )
    if left.offline:
        click.echo(f"{left.offline:,} stay on the old model until their files are in reach again.")
    if worked and left.in_reach:
        raise click.ClickException(
            f"{left.in_reach:,} failed and stay on the old model. `voxseek recordings list` says why."
        )
