"""The `seann` command: Snakemake, on the packaged workflow."""

import os
import sys
from pathlib import Path

from seann.experiment import WORKFLOW, shipped


def main() -> None:
    arguments = [shipped(argument) for argument in sys.argv[1:]]
    options = {argument.partition("=")[0] for argument in arguments}
    if Path("config.yaml").is_file() and not options & {"--configfile", "--configfiles"}:
        arguments = ["--configfile=config.yaml", *arguments]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", f"--snakefile={WORKFLOW / 'Snakefile'}", *arguments])
