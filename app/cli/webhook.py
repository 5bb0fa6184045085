"""The `webhook` commands."""

from typing import TYPE_CHECKING

import click

from voxseek.commandline.flags import with_archive

from .output import note

if TYPE_CHECKING:
    from voxseek.archive import Archive


@click.group()
def webhook() -> None:
    """Drop events that wait for the webhook. `voxseek serve --webhook URL` sets one."""


@webhook.command()
@with_archive("data", "database")
def skip(archive: "Archive") -> None:
    """Drop the oldest event, if the receiver keeps refusing it, so that the rest can follow."""
    note(f"Dropped {archive.services.webhook.skip()}.")


@webhook.command()
@with_archive("data", "database")
def remove(archive: "Archive") -> None:
    """Drop all waiting events, and record none until a process starts with --webhook again."""
    note(f"Removed. Events dropped: {archive.services.webhook.remove():,}.")
