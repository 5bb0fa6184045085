"""The commands for whoever runs an archive."""

import signal
from typing import TYPE_CHECKING, Any, get_args

import click

from voxseek.commandline.flags import announce, with_archive
from voxseek.commandline.terminal import escaped
from voxseek.inputs import Paging, Scope

from . import output
from .arguments import fields_of, given
from .output import note, print_json, print_table

if TYPE_CHECKING:
    from voxseek.archive import Archive
    from voxseek.results import AutoIndexed

_LOCATION = ("data", "database")


@click.command()
@output.as_json
@click.option("--load-networks", is_flag=True, help="Load the networks, to see whether they work here.")
@with_archive()
def status(archive: "Archive", as_json: bool, load_networks: bool) -> None:
    """Show counts, the queue and the engines."""
    found = archive.services.statuses.status(load_networks=load_networks)
    if as_json:
        print_json(found)
        return
    queue, neural = found.queue, found.neural
    lines = {
        "Data folder": archive.settings.data,
        "Database": archive.location,
        "Recordings": ", ".join(f"{count:,} {name}" for name, count in found.recordings.items()),
        "Audio indexed": f"{found.audio_hours:,.2f} hours",
        "Voices": f"{found.voices:,}",
        "Speakers": f"{found.speakers:,}",
        "Queue": f"{queue.indexing:,} to index, {queue.neural:,} to refine,"
        f" {queue.watch:,} to watch; oldest {queue.oldest_seconds:,.0f} s",
        "Engines": ", ".join(found.engines),
        "Neural model": f"{neural.model or 'none'} ({neural.state}), {neural.voices:,} voices",
        "Segmentation": f"{found.segmentation.model or 'none'} ({found.segmentation.state})",
        "Networks run on": found.device or "nothing yet",
        "Models": ", ".join(f"{one.id} ({one.recipe}, {one.voices:,} prints)" for one in found.models),
    }
    if webhook := found.webhook:
        waiting = f"{webhook.waiting:,} to send; oldest {webhook.oldest_seconds:,.0f} s"
        lines["Webhook"] = f"{waiting}. {webhook.error}" if webhook.error else waiting
    for name, text in [*lines.items(), *(("Auto-index", _last_run(one)) for one in found.auto_index)]:
        click.echo(escaped(f"{name + ':':15}{text}"))


def _last_run(one: "AutoIndexed") -> str:
    found = one.error or (
        f"{one.new:,} new, {one.changed:,} changed, {one.being_written:,} being written,"
        f" {one.offline:,} offline, {one.failed:,} failed."
    )
    last = f" At {one.last_run:%Y-%m-%d %H:%M} UTC: {found}" if one.last_run else ""
    then = f"Next: {one.next_run:%Y-%m-%d %H:%M} UTC." if one.next_run else "Running."
    return f"{one.path}.{last} {then}"


@click.group()
def keys() -> None:
    """Make and revoke API keys. Once there is one, every request needs one."""


@keys.command()
@click.argument("name")
@click.option("--scope", type=click.Choice(get_args(Scope)), default="search", show_default=True)
@with_archive(*_LOCATION, "model")
def create(archive: "Archive", name: str, scope: Scope) -> None:
    """Make a key and print it. It is stored hashed, and never shown again."""
    announce(archive)
    click.echo(archive.create_key(name, scope=scope))


@keys.command()
@click.argument("name")
@with_archive(*_LOCATION)
def revoke(archive: "Archive", name: str) -> None:
    """Stop a key from working, at once."""
    archive.revoke_key(name)
    note("Revoked.")


@keys.command()
@click.argument("names", nargs=-1, required=True)
@with_archive(*_LOCATION)
def resume(archive: "Archive", names: tuple[str, ...]) -> None:
    """Let keys that came from a backup work again."""
    for name in names:
        archive.resume_key(name)
    note("Resumed.")


@keys.command("list")
@with_archive(*_LOCATION)
def list_keys(archive: "Archive") -> None:
    """List the keys, without their secrets."""
    rows = (
        [
            key.name,
            key.scope,
            f"{key.created_at:%Y-%m-%d}",
            *("yes" if flag else "" for flag in (key.revoked, key.suspended)),
        ]
        for key in archive.api_keys()
    )
    print_table(["name", "scope", "created", "revoked", "suspended"], rows, empty="No keys.")


@click.command()
@output.as_json
@fields_of(Paging)
@with_archive(*_LOCATION)
def audit(archive: "Archive", as_json: bool, **options: Any) -> None:
    """Show who searched, enrolled, exported or erased, newest first."""
    page = archive.audit(**given(options))
    if as_json:
        print_json(page)
        return
    rows = ([f"{one.at:%Y-%m-%d %H:%M:%S}", one.actor, one.action, one.subject] for one in page.entries)
    print_table(["time (UTC)", "who", "did", "what"], rows, empty="Nothing yet.")
    if page.next:
        note(f"There are more: add --cursor {page.next}")


@click.command()
@with_archive(*_LOCATION)
def compact(archive: "Archive") -> None:
    """Remove now whatever erasures have left in the database's files."""
    archive.compact()
    note("Compacted.")


@click.command()
@click.argument("file")
@with_archive(*_LOCATION)
def backup(archive: "Archive", file: str) -> None:
    """Write the archive, even while it is in use, to a new zip FILE."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop as on Ctrl-C, leaving no partial copy.
    archive.backup(file)
    note(f"Wrote {file}. Audio that was indexed in place is not in it.")


@click.command()
@click.argument("file")
@with_archive(*_LOCATION, "uploads")
def restore(archive: "Archive", file: str) -> None:
    """Make a new archive, on SQLite or PostgreSQL, from a backup FILE."""
    archive.restore(file)
    note(f"Restored into {archive.location}, with the data folder {archive.settings.data}.")
    if suspended := [key.name for key in archive.api_keys() if key.suspended]:
        note(
            f"Keys may have been revoked since the backup, so these are suspended: {', '.join(suspended)}."
            " Let those that you still trust work again with `voxseek keys resume NAME`."
        )
