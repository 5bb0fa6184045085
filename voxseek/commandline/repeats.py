"""Refuses an option that is given twice, of which click would keep the last without a word."""

from collections import Counter

import click


def refuse_repeats(parent: click.Context, name: str, command: click.Command, arguments: list[str]) -> None:
    context = click.Context(command, parent, name, resilient_parsing=True)
    _, rest, given = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(given).items():
        if count > 1 and isinstance(option, click.Option) and not (option.multiple or option.count):
            flags = " or ".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"{flags} is given {count} times, but takes one value.", context)
    if isinstance(command, click.Group) and rest and (inner := command.get_command(context, rest[0])):
        refuse_repeats(context, rest[0], inner, rest[1:])
