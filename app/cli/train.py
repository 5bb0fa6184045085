"""The `train` command."""

from pathlib import Path

import click

from .output import note


@click.command()
@click.argument("list_file", metavar="LIST.csv", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The model file to write."
)
@click.option("--recipe", type=click.Choice(["default", "paper"]), default="default", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def train(list_file: Path, out: Path, recipe: str, seed: int) -> None:
    """Train a model on a list of audio with the columns path and speaker."""
    from voxseek.model.file import dump_model, model_id
    from voxseek.training import recipes

    draft = out.with_name(f"{out.name}.part")
    draft.touch()  # A folder that cannot be written should fail now, not after the training.
    try:
        content = dump_model(recipes.train(list_file, recipe=recipe, seed=seed, report=note))
        draft.write_bytes(content)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    click.echo(f"Wrote {out}: model {model_id(content)}, {len(content) / 1e6:.1f} MB.")
