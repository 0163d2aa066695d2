"""The `seann` command: `seann check`, `seann clean`, or else Snakemake on the packaged workflow."""

import argparse
import io
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from seann.basics.errors import InputError
from seann.config.files import WORKFLOW, shipped


def main() -> None:
    if command := {"check": check, "clean": clean}.get("".join(sys.argv[1:2])):
        command(sys.argv[2:])
        return
    arguments = [shipped(argument) for argument in sys.argv[1:]]
    options = {argument.partition("=")[0] for argument in arguments}
    if Path("config.yaml").is_file() and not options & {"--configfile", "--configfiles"}:
        arguments = ["--configfile=config.yaml", *arguments]
    if not os.access(Path.home(), os.W_OK):  # Snakemake won't start without a place for its cache
        os.environ.setdefault("XDG_CACHE_HOME", str(Path(".snakemake", "cache").absolute()))
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", f"--snakefile={WORKFLOW / 'Snakefile'}", *arguments])


def check(arguments: list[str]) -> None:
    about = "Show what a config reads, what its model is and what a run will cost. Nothing is written."
    parser = argparse.ArgumentParser(prog="seann check", description=about)
    parser.add_argument("config", nargs="?", help="a YAML file; by default config.yaml, or the default experiment")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    chosen = parser.parse_args(arguments)
    default = "config.yaml" if Path("config.yaml").is_file() else WORKFLOW / "config.yaml"
    try:
        from seann.pipeline import study

        whole = study.from_file(shipped(chosen.config) if chosen.config else default)
        whole.require_data()
        experiments = whole.experiments
        from seann.pipeline import preflight  # after the config is read, since torch takes seconds to load
        from seann.report.reading import long_form

        with redirect_stdout(sys.stderr):  # what a model or a plugin prints must not spoil the JSON
            read = {experiment.name: preflight.with_forecast(experiment) for experiment in experiments}
    except InputError as error:
        sys.exit(f"Error: {error}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not experiments[0].is_one_of_many:
        (only,) = read.values()
        print(json.dumps(only, indent=1) if chosen.json else long_form(only))
    elif chosen.json:
        totals = {key: sum(own[key] for own in read.values()) for key in ("rows", "seconds")}
        print(json.dumps({"experiments": read, **totals}, indent=1))
    else:
        print("\n\n".join(f"== {name}\n{long_form(own)}" for name, own in read.items()))


def clean(arguments: list[str]) -> None:
    about = "Delete the artifacts that no current result uses. It says how much first, and on a terminal asks."
    parser = argparse.ArgumentParser(prog="seann clean", description=about)
    parser.add_argument("folders", nargs="*", type=Path, help="of results; by default all in results/")
    parser.add_argument("-n", "--dry-run", action="store_true", help="only say how much")
    parser.add_argument("-y", "--yes", action="store_true", help="don't ask")
    chosen = parser.parse_args(arguments)
    from tqdm import tqdm

    from seann.pipeline import clean

    def amount(paths: list[Path]) -> str:
        return f"{tqdm.format_sizeof(sum(map(clean.size_of, paths)), 'B')} in {len(paths):,} files"

    try:
        clean.refuse_while_running()
        for folder in (folder for folder in chosen.folders if not folder.is_dir()):
            raise InputError(f"{folder}: no such folder of results")
        found = {folder: clean.unused(folder) for folder in chosen.folders or sorted(Path("results").glob("*/"))}
    except InputError as error:
        sys.exit(f"Error: {error}")
    for folder, paths in found.items():
        if paths is not None or (folder / "run.json").is_file():
            unknown = "left alone: run its config once, so that it records what it uses"
            print(f"{str(folder)!r}: {unknown if paths is None else f'{amount(paths)} unused'}")
    everything = [path for paths in found.values() for path in paths or []] + clean.leftovers_of_planning()
    print(f"This frees {amount(everything)}.", flush=True)
    asks = everything and sys.stdin.isatty() and not (chosen.yes or chosen.dry_run)
    if chosen.dry_run or (asks and input("Delete them? [y/N] ").strip().lower() not in ("y", "yes")):
        print("Nothing was deleted.")
        return
    clean.delete(everything)
