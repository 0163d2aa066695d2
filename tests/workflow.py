"""Run the workflow as a user does, on small data made here."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np
import pandas as pd
import warm_python
import yaml
from PIL import Image

from seann import cli
from seann.pipeline import study

ROOT = Path(__file__).parents[1]
TABLES, DRAWING = ["summarise", "publish_tables"], ["draw_figures", "publish_figures", "write_report", "publish_report"]
RESULTS = ["audit_model", *TABLES, *DRAWING]
SHARDED = {
    "samples": "cut_shard",
    "heatmaps": "compute_heatmaps",
    "ensembles": "combine_heatmaps",
    "dsfs": "train_dsfs",
}
SHARDED |= {"bitvectors": "threshold_heatmaps", "attributions": "attribute_gains", "metrics": "score_shard"}
OTHERS = {"data": "prepare_data", "classifier": "prepare_classifier", "downloads": "download_data"}
OTHERS |= {"weights": "fetch_weights", "summary": "summarise", "figures": "draw_figures", "report": "write_report"}
OTHERS |= {"audits": "audit_model"}

MODEL = """
from torch import nn

def network():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 2))
"""
PLUGIN = """
import torch
import seann
from helper import POWER

class Noisy(seann.GeneralExplainer):
    def explain(self, x_in, **kwargs):
        return x_in.abs() ** POWER + 0.1 * torch.rand_like(x_in)
"""
CONFIG = {
    "name": "t",
    "device": "cpu",
    "samples": 6,
    "shard_size": 4,
    "grid": [4, 6],
    "data": {"kind": "images", "path": "photos/list.csv"},
    "model": {
        "kind": "custom",
        "factory": "net.py:network",
        "weights": "net.pt",
        "size": [16, 24],
        "classes": ["=a", "b$"],
    },
    "explainers": {
        "ig": {"class": "IntegratedGradients", "params": {"n_steps": 8}},
        "mine": {"class": "mine.py:Noisy"},
    },
    "ensembles": {"sea": {"class": "SEA", "of": ["ig", "mine"]}},
    "metrics": {"deletion": {}, "relevance_mass": {}},
}


def resolve(given, files=(), arguments=()):
    return study.resolve(given, files, arguments).experiments[0].config


def command(*arguments):
    """`seann`, in this process."""
    try:
        cli.main(list(map(str, arguments)), standalone_mode=False)
    except click.ClickException as error:
        sys.exit(f"Error: {error.message}")


def picture(seed, size=(24, 16)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8))


@dataclass
class Project:
    folder: Path
    snakefile: Path = ROOT / "Snakefile"
    is_warm: bool = True  # else each process starts afresh, as a user's do

    @classmethod
    def with_photos(cls, folder, is_warm=True):
        import torch

        (folder / "photos").mkdir(parents=True)
        names = [f"-{index} {{é}} <b>.png" for index in range(10)]
        for index, name in enumerate(names):
            picture(index).save(folder / "photos" / name)
        rows = {"path": names, "label": ["=a", "b$"] * 5, "x": 2, "y": 3, "width": 9, "height": 40}
        pd.DataFrame(rows).to_csv(folder / "photos/list.csv", index=False)
        for name, text in {"net.py": MODEL, "mine.py": PLUGIN, "helper.py": "POWER = 2\n"}.items():
            (folder / name).write_text(text)
        scope = {}
        exec(MODEL, scope)
        torch.manual_seed(0)
        torch.save(scope["network"]().state_dict(), folder / "net.pt")
        return cls(folder, is_warm=is_warm).configure(**CONFIG)

    def configure(self, **changes):
        path = self.folder / "config.yaml"
        config = yaml.safe_load(path.read_text()) if path.exists() else {}
        path.write_text(yaml.safe_dump(config | changes, sort_keys=False))
        return self

    def command(self, *arguments):
        python = warm_python.executable() if self.is_warm else sys.executable
        return [python, "-m", "snakemake", "-s", str(self.snakefile), "--configfile=config.yaml", *arguments]

    @property
    def environment(self):
        return {**os.environ, "PYTHONPATH": str(self.snakefile.parent)}

    def run(self, *arguments, succeeds=True):
        done = subprocess.run(
            self.command(*arguments), cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        output = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, output
        return output

    def jobs(self, *arguments):
        """The jobs that would run, sorted, as `rule` or `rule method shard`. A batch counts as the jobs in it."""
        found = []
        for logs in re.findall(r"^    log: (.*)", self.run("-n", *arguments), re.M):
            for log in logs.split(", "):
                stage = re.search(r"logs/(?:bundles/)?(\w+)", log)[1]
                method, shard = re.findall(r"/(\w+)-[^/]*/(\d+-\d+)-", log)[0] if stage in SHARDED else ("", "")
                method = "" if stage == "samples" else method
                found.append(" ".join(filter(None, [(SHARDED | OTHERS).get(stage, stage), method, shard])))
        return sorted(found)

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def copy(self, folder):
        """With the files' dates and the digests that planning remembers, but without Snakemake's own records."""
        shutil.copytree(self.folder, folder, ignore=lambda *_: [".snakemake"])
        shutil.copytree(self.folder / ".snakemake/seann", folder / ".snakemake/seann")
        return replace(self, folder=folder)

    def fresh_scores(self, folder):
        """What the same files give from nothing."""
        shutil.copytree(self.folder, folder, ignore=lambda *_: [".snakemake", "results"])
        fresh = replace(self, folder=folder)
        fresh.run("metrics")
        return fresh.scores()

    def dates(self, pattern="**/*"):
        return {path: path.stat().st_mtime_ns for path in self.results.glob(pattern) if path.is_file()}

    @property
    def results(self):
        return self.folder / "results/t"

    def scores(self):
        return pd.read_csv(self.results / "scores.csv")


def on_shards(*jobs, shards=("0-4", "4-6")):
    return [f"{job} {shard}" for job in jobs for shard in shards]
