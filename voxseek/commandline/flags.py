"""The command-line flags for `Settings`, shared by every command."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from voxseek.commandline.terminal import escaped
from voxseek.settings import Settings, variable

if TYPE_CHECKING:
    from voxseek.archive import Archive

F = TypeVar("F", bound=Callable[..., Any])

ARCHIVE = ("data", "database", "uploads", "model", "neural", "segmentation", "threads", "ray")
WORKER = (*ARCHIVE, "workers", "lease", "patience", "keep_audio", "keep_prints", "compaction", "webhook")
AUTO_INDEX = ("auto_index", "auto_index_schedule", "auto_index_metadata", "auto_index_dates")

_METAVARS = {
    "data": "FOLDER",
    "database": "URL",
    "uploads": "URL",
    "model": "FILE",
    "webhook": "URL",
    "auto_index": "PATH",
    "auto_index_schedule": "WHEN",
    "auto_index_metadata": "FILE.csv",
    "keep_audio": "DAYS",
    "keep_prints": "DAYS",
}


def flags(*names: str) -> Callable[[F], F]:
    """Flags for some settings. They arrive as text or None, for `Settings.load`."""

    def decorate(command: F) -> F:
        for name in reversed(names):
            field = Settings.model_fields[name]
            default = "" if field.default_factory or field.default is None else f" Default: {field.default}."
            text = f"{field.description}{default} [{variable(name)}]"
            flag, repeats = f"--{name.replace('_', '-')}", field.default_factory is tuple
            command = click.option(flag, metavar=_METAVARS.get(name), multiple=repeats, help=text)(command)
        return command

    return decorate


def with_archive(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags of these settings, and the `Archive` they name as its first argument."""
    names = names or ARCHIVE

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @flags(*names)
        @wraps(command)
        def run(**arguments: Any) -> None:
            from voxseek.archive import Archive

            with Archive(**{name: arguments.pop(name) for name in names}) as archive:
                command(archive, **arguments)

        return run

    return decorate


def announce(archive: "Archive") -> None:
    """Say which archive a command is about to fill, creating it if need be."""
    archive.create()
    click.echo(escaped(f"Data folder: {archive.settings.data}"), err=True)
    if archive.settings.database:
        click.echo(escaped(f"Database: {archive.location}"), err=True)
