"""The `voxseek` command. Commands are loaded by name, and import the engine only when they run."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
from typing import Any

import click

from voxseek.commandline.repeats import refuse_repeats
from voxseek.commandline.terminal import EscapingFormatter, escaped
from voxseek.errors import VoxseekError

_COMMANDS = {
    "serve": ".serve",
    "index": "voxseek.indexer.index",
    "search": ".search",
    "identify": ".search",
    "compare": ".search",
    "recurring": ".people",
    "person": ".people",
    "review": ".people",
    "appearances": ".reports",
    "talk-time": ".reports",
    "companions": ".reports",
    "clips": ".reports",
    "recordings": ".recordings",
    "metadata": ".catalogue",
    "refusals": ".refusals",
    "turns": ".turns",
    "transcripts": ".transcripts",
    "speakers": ".speakers",
    "feed": ".speakers",
    "demo": ".demo",
    "worker": "voxseek.indexer.worker",
    "status": ".operations",
    "keys": ".operations",
    "audit": ".operations",
    "webhook": ".webhook",
    "compact": ".operations",
    "backup": ".operations",
    "restore": ".operations",
    "reindex": "voxseek.indexer.reindex",
    "train": ".train",
    "evaluate": ".evaluate",
}


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        gc.set_threshold(50_000)  # The default walks every module again and again during imports.
        atexit.register(gc.freeze)  # And once more as Python ends.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # It reads every package's metadata.
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(_COMMANDS[cmd_name], __package__)
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name and command:
            refuse_repeats(ctx, name, command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly.
        except (VoxseekError, OSError) as error:
            raise click.ClickException(escaped(error)) from error
        except click.ClickException as error:
            if not isinstance(error, click.exceptions.NoArgsIsHelpError):
                error.message = escaped(error.message)  # type: ignore[misc]
            raise


@click.group("voxseek", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="voxseek")
@click.pass_context
def main(context: click.Context) -> None:
    """Find where a person speaks in an audio archive."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a code page that few names fit.
            stream.reconfigure(
                encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    logging.getLogger("voxseek.neural").setLevel(logging.INFO)  # A download's progress.
    handler = logging.StreamHandler()
    handler.setFormatter(EscapingFormatter())
    logging.basicConfig(handlers=[handler])
    if context.invoked_subcommand in ("recordings", "speakers"):
        os.umask(0o077)  # What they export is as private as the archive.
    if context.invoked_subcommand not in ("train", "evaluate"):
        # Searches multiply small matrices, where BLAS threads only spin against the scan's own.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
