"""The `demo` command."""

from tempfile import TemporaryDirectory

import click

from .search import print_hits

_SPEAKERS = {"A": 0, "B": 1, "C": 3, "D": 4, "E": 7}  # Of the generator's voices, these sound unlike A.
_CASTS = ("AB", "CD", "BEA", "DB", "DAC", "EC")


@click.command()
def demo() -> None:
    """Index and search a few synthetic voices, in a temporary archive."""
    import numpy as np

    from voxseek.archive import Archive
    from voxseek.audio.synthetic import utterance, wav_bytes

    click.echo("These voices are synthetic: generated now, and no real person's. Nothing is kept.\n")
    with (
        TemporaryDirectory(prefix="voxseek-demo-") as folder,
        # The database is named so that VOXSEEK_DATABASE cannot send the demo into a real archive.
        Archive(folder, database=f"sqlite:///{folder}/demo.db", neural="off") as archive,
    ):
        for number, cast in enumerate(_CASTS, 1):
            turns = [utterance(_SPEAKERS[speaker], 15, seed=number) for speaker in cast]
            added = archive.add(wav_bytes(np.concatenate(turns)), name=f"programme-{number}.wav")
            click.echo(
                f"{added.name}: {', '.join(cast)} talk for 15 s each. Found {len(added.voices)} voices."
            )
        click.echo("\nSearching with a new clip of speaker A:")
        # Synthetic voices are more alike than real ones, so the bar for a match is raised.
        print_hits(
            archive.search(wav_bytes(utterance(_SPEAKERS["A"], 10, seed=99)), limit=5, max_false=0.001)
        )
    click.echo("\nWith your own audio: `voxseek index FOLDER`, then `voxseek search CLIP`.")
