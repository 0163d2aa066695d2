"""`seann clean`."""

import sys
from pathlib import Path

import click
lazy from tqdm import tqdm

from seann.basics.errors import InputError
lazy from seann.pipeline import clean as cleaning


@click.command()
@click.argument("folders", nargs=-1, type=Path)
@click.option("-n", "--dry-run", is_flag=True, help="Only say how much.")
@click.option("-y", "--yes", is_flag=True, help="Don't ask.")
def clean(folders: tuple[Path, ...], dry_run: bool, yes: bool) -> None:
    """Delete the artifacts that no current result uses.

    FOLDERS are those of results: by default all in results/. It says how much first, and on a terminal asks.
    """

    def amount(paths: list[Path]) -> str:
        return f"{tqdm.format_sizeof(sum(map(cleaning.size_of, paths)), 'B')} in {len(paths):,} files"

    cleaning.refuse_while_running()
    for folder in (folder for folder in folders if not folder.is_dir()):
        raise InputError(f"{folder}: no such folder of results")
    found = {folder: cleaning.unused(folder) for folder in folders or sorted(Path("results").glob("*/"))}
    for folder, paths in found.items():
        if paths is not None or (folder / "run.json").is_file():
            unknown = "left alone: run its config once, so that it records what it uses"
            print(f"{str(folder)!r}: {unknown if paths is None else f'{amount(paths)} unused'}")
    everything = [path for paths in found.values() for path in paths or []] + cleaning.leftovers_of_planning()
    print(f"This frees {amount(everything)}.", flush=True)
    asks = everything and sys.stdin.isatty() and not (yes or dry_run)
    if dry_run or (asks and not click.confirm("Delete them?")):
        print("Nothing was deleted.")
        return
    cleaning.delete(everything)
