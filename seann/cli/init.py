"""`seann init`."""

from pathlib import Path

import click

from seann.basics.errors import InputError
lazy from seann import store
lazy from seann.pipeline.drafts import draft


@click.command()
@click.argument("data", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("-t", "--target", help="A table's column to predict. By default a likely one, or the last.")
@click.option("-o", "--output", type=Path, default="config.yaml", help="The file to write: config.yaml.")
def init(data: Path | None, target: str | None, output: Path) -> None:
    """Write a commented config for a folder or a file.

    DATA is a folder or a list of pictures, a table, texts, or an npz file of arrays. Without it, it is Fashion-MNIST.
    """
    if output.exists():
        raise InputError(f"{str(output)!r} exists already; name another with --output")
    store.write_text(output, draft(data, target))
    print(f"Wrote {str(output)!r}. Read it through; `seann check` then shows what a run will do.")
