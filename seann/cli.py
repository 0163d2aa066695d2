"""The `seann` command: `seann check`, or else Snakemake on the packaged workflow."""

import argparse
import io
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from seann.basics.errors import InputError
from seann.config.files import WORKFLOW, shipped
from seann.pipeline.experiment import from_file


def main() -> None:
    arguments = [shipped(argument) for argument in sys.argv[1:]]
    if arguments[:1] == ["check"]:
        check(arguments[1:])
        return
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
    try:
        config = from_file(
            chosen.config or ("config.yaml" if Path("config.yaml").is_file() else WORKFLOW / "config.yaml")
        )
        from seann.pipeline import preflight  # after the config is read, since torch takes seconds to load
        from seann.report.reading import long_form

        with redirect_stdout(sys.stderr):  # what a model or a plugin prints must not spoil the JSON
            read = preflight.with_forecast(config)
    except InputError as error:
        sys.exit(f"Error: {error}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(json.dumps(read, indent=1) if chosen.json else long_form(read))
