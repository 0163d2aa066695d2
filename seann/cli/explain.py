"""`seann explain`."""

import os
import sys
from itertools import count
from pathlib import Path
from typing import Any

import click

from seann.basics.errors import InputError
from seann.basics.processes import short_lived
lazy import seann
lazy from seann import store
lazy from seann.api.explanations import Explanations
lazy from seann.report.tables import as_csv

_FIGURES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
_OUTPUTS = (*_FIGURES, ".html", ".npz", ".csv")


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "-m",
    "--model",
    required=True,
    help="A name in timm or torchvision, a Hugging Face id or folder, or a file of skops, XGBoost or LightGBM.",
)
@click.option("-o", "--output", type=Path, help=f"A file that ends in {', '.join(_OUTPUTS)}. By default a new one.")
@click.option("-t", "--target", help="The class to explain, by name or index. By default the predicted one.")
@click.option("--background", help="For a table: rows that removed columns are drawn from. By default its own.")
@click.option("--method", help="A built-in explainer or ensemble. By default the best for the data.")
@click.option("--budget", type=int, help="Model rows for each sample.")
@click.option("--mask", is_flag=True, help="For a text: mask removed words, and don't delete them.")
@click.option("--truncate", is_flag=True, help="For a text: cut it to what the model reads.")
@click.option("--seed", type=int, default=0, help="Of every random draw.")
def explain(files: tuple[str, ...], model: str, output: Path | None, target: str | None, **options: Any) -> None:
    """Show why a model says what it does of some inputs.

    FILES are pictures, one table, or texts: in quotes, in .txt files, or in a column `text`. Or folders of them.
    """
    # Not `Path.exists`, which fails on a text that is too long for a file's name.
    inputs = [Path(given) if os.path.exists(given) else given for given in files]  # noqa: PTH110
    if output:
        _require_writable(output, inputs)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    with short_lived():
        chosen = int(target) if target and target.isdecimal() else target
        found = seann.explain(model, inputs, chosen, **options)
        print(found, flush=True)
        if output is None and found[0].modality == "text" and len(found) <= 8:  # the terminal has shown it all
            return
        output = output or _new_file(Path(files[0]), found)
        _write(found, output)
    print(f"Wrote {str(output)!r}", file=sys.stderr)


def _require_writable(output: Path, inputs: list[Path | str]) -> None:
    if output.suffix.lower() not in _OUTPUTS:
        raise InputError(f"--output {str(output)!r} must end in one of {', '.join(_OUTPUTS)}")
    if output.exists() and any(isinstance(given, Path) and output.samefile(given) for given in inputs):
        raise InputError(f"--output {str(output)!r} is one of the inputs")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if output.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--output {str(output)!r} can't be written")


def _new_file(first: Path, found: Explanations) -> Path:
    """In the working directory: a picture for one sample, and a page for more."""
    stem, suffix = f"{first.stem[:100] or 'seann'}.why", ".png" if len(found) == 1 else ".html"
    names = (Path(f"{stem}{number if number > 1 else ''}{suffix}") for number in count(1))
    return next(path for path in names if not path.exists())


def _write(found: Explanations, output: Path) -> None:
    suffix = output.suffix.lower()
    if suffix == ".npz":
        found.save(output)
    elif suffix == ".html":
        store.write_text(output, found.to_html())
    else:
        with store.atomic(output) as partial:
            if suffix == ".csv":
                partial.write_bytes(as_csv(found.to_frame().rename_axis("sample").reset_index(allow_duplicates=True)))
            else:
                found.plot().savefig(partial, format=suffix[1:])
