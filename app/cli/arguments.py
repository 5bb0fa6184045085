"""Flags made from the engine's input models, so that they read and are checked as in the API."""

import re
import sys
from collections.abc import Callable
from pathlib import PurePath
from typing import IO, Any, get_origin

import click

from voxseek.commandline.flags import F
from voxseek.inputs import Audio, Input

CLIP = click.Path(exists=True, dir_okay=False, allow_dash=True)


class NewFile(click.File):
    """A file to write that does not exist yet, or - for standard output. Its name must not mislead."""

    def __init__(self, *, wav: bool) -> None:
        super().__init__("xb", lazy=True)
        self._wav = wav

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> IO[Any]:
        suffix = PurePath(value).suffix.lower()
        if self._wav and re.fullmatch(r"\.[0-9]?[a-z][a-z0-9]*", suffix) and suffix not in (".wav", ".wave"):
            self.fail(f"the audio is written as WAV, so name it .wav, not {suffix}.", param, ctx)
        if value == "-" and sys.stdout.isatty():
            self.fail("this is not text, so send it to a file or a pipe, not the terminal.", param, ctx)
        return super().convert(value, param, ctx)


def out_option(*, wav: bool) -> Callable[[F], F]:
    text = f"A new {'WAV ' if wav else ''}file, or - for standard output."
    return click.option("--out", type=NewFile(wav=wav), required=True, help=text)


def pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, sign, value in (text.partition("=") for text in given):
        if not sign:
            raise click.BadParameter("write it as KEY=VALUE.")
        values.setdefault(key, []).append(value)
    return values


def fields_of(model: type[Input], *, but: tuple[str, ...] = ()) -> Callable[[F], F]:
    """A flag for each field. Pass what arrives through `given`."""

    def decorate(command: F) -> F:
        for name, field in reversed(model.model_fields.items()):
            flag, text = f"--{name.replace('_', '-')}", field.description or ""
            if name in but:
                continue
            if get_origin(field.annotation) is dict:
                option = click.option(
                    "--meta" if name == "metadata" else flag,
                    name,
                    multiple=True,
                    metavar="KEY=VALUE",
                    callback=pairs,
                    help=f"{'Metadata.' if name == 'metadata' else text} Repeatable, also for one key.",
                )
            elif field.annotation in (bool, bool | None):
                option = click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=text)
            else:
                option = click.option(
                    flag, help=f"{text} Default: {field.default}." if field.default else text
                )
            command = option(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def audio(argument: str) -> Audio:
    return sys.stdin.buffer if argument == "-" else argument
