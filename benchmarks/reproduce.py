"""Run experiments behind the docs, keep their summaries in results/published/, and print their tables."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import fits, published
from benchmarks.experiments import experiments


def run(name: str, config: dict[str, Any], cores: str) -> Path:
    folder = Path("results", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | {"name": name}))
    subprocess.run(
        [sys.executable, "-m", "snakemake", "--cores", cores, "--configfile", folder / "config.json"], check=True
    )
    return folder


known = experiments()
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="+", choices=[*known, "fits"])
parser.add_argument("--cores", default="all")
arguments = parser.parse_args()
for name in arguments.names:
    if name == "fits":
        published.keep(name, fits.measure())
    else:
        runs = {name if len(known[name]) == 1 else f"{name}_{config['seed']}": config for config in known[name]}
        folders = [run(own, config, arguments.cores) for own, config in runs.items()]
        published.publish(name, folders)
        print(*(json.loads((folder / "run.json").read_text())["model"] for folder in folders), sep="\n")
    print("", *published.tables(name).values(), sep="\n\n")
