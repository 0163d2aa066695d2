"""Run the experiments behind the docs, keep their summaries in results/published/, and print their tables.

Data sets are read from data/, as the configs say. Fashion-MNIST is downloaded unless data/fashion_mnist exists.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.stats import bootstrap

from seann.report.tables import number, read_csv

PUBLISHED = Path("results/published")
INPUTS = ["ig", "saliency", "smooth_ig", "mean"]
FOREST = {"classification": "RandomForestClassifier", "regression": "RandomForestRegressor"}


def _config(file: str, without: tuple[str, ...] = (), **changes: Any) -> dict[str, Any]:
    config = yaml.safe_load(Path("configs", f"{file}.yaml").read_text()) | changes
    for section in {"explainers", "ensembles", "metrics"} & set(config) if without else ():
        config[section] = {key: entry for key, entry in config[section].items() if key not in without}
    if config.get("data", {}).get("full") and Path("data/fashion_mnist").is_dir():
        config["data"]["path"] = "data/fashion_mnist"
    return config


def _with_forest(file: str) -> dict[str, Any]:
    name = f"sklearn.ensemble.{FOREST[_config(file)['data']['task']]}"
    return _config(file, model={"kind": "sklearn", "name": name})


def experiments() -> dict[str, list[dict[str, Any]]]:
    """Each table's runs: one, or one for each seed."""
    rivals = (
        "random",
        "centre",
        "edges",
        "grad_cam",
        "greedy_search",
        "signed_ig",
        "sea",
        "optimised",
        "randomisation",
    )
    plain = (
        "fashion_probing",
        "fashion_sweeps",
        "imagenet",
        "imagenet_search",
        "pets",
        "cub",
        "tiny_imagenet",
        "titanic",
        "mpg",
    )
    second = {"kind": "custom", "factory": "configs/second_cnn.py:network", "train": "all"}
    return {
        **{name: [_config(name)] for name in plain},
        "fashion_mnist": [_config("fashion_mnist", seed=seed) for seed in range(3)],
        "fashion_mnist_500": [_config("fashion_mnist", samples=500)],
        "brain_mri": [_config("brain_mri", model=_config("cub")["model"])],
        "fashion_second_cnn": [_config("fashion_probing", rivals, model=second)],
        "imagenet_resnet50": [
            _config("imagenet", rivals, samples=4, model={"kind": "timm", "name": "resnet50.a1_in1k"})
        ],
        **{f"{name}_forest": [_with_forest(name)] for name in ("titanic", "mpg")},
    }


def run(name: str, config: dict[str, Any], cores: str) -> Path:
    folder = Path("results", name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | {"name": name}))
    subprocess.run(
        [sys.executable, "-m", "snakemake", "--cores", cores, "--configfile", folder / "config.json"], check=True
    )
    return folder


def against_inputs(scores: pd.DataFrame, method: str) -> pd.DataFrame:
    """For each metric, the ratio of `method` to the best input map or their mean, with a paired bootstrap interval."""
    rows = []
    for metric in ("deletion", "insertion", "deletion_blur", "road", "aupc"):
        table = scores[scores["metric"] == metric].pivot(index="sample", columns="method", values="value")
        table = 1 - table if metric == "insertion" else table
        best = table[INPUTS].mean().idxmin()
        pair = table[method].to_numpy(), table[best].to_numpy()
        result = bootstrap(pair, _ratio, paired=True, method="percentile", rng=np.random.default_rng(0))
        rows.append((metric, best, _ratio(*pair), *result.confidence_interval))
    return pd.DataFrame(rows, columns=["metric", "best_input", "ratio", "ci_low", "ci_high"])


def _ratio(ours: np.ndarray, theirs: np.ndarray, axis: int = -1) -> np.ndarray:
    return ours.mean(axis) / theirs.mean(axis)


def publish(name: str, folders: list[Path]) -> str:
    """Write the CSV files, and return the table as Markdown."""
    PUBLISHED.mkdir(parents=True, exist_ok=True)
    runs = [json.loads((folder / "run.json").read_text()) for folder in folders]
    summary = pd.concat(
        read_csv(folder / "summary.csv").assign(seed=own["config"]["seed"])
        for folder, own in zip(folders, runs, strict=True)
    )
    summary.to_csv(PUBLISHED / f"{name}.csv", index=False, float_format="%.5g")

    def cell(rows: pd.DataFrame) -> str:
        reach = rows["mean"].std() if len(rows) > 1 else (rows["ci_high"] - rows["ci_low"]).item() / 2
        mean = number(rows["mean"].mean())
        return f"{f'**{mean}**' if (rows['rank'] == 1).all() else mean} ± {reach:.3f}"

    arrows = summary.groupby("metric", sort=False)["better"].first().map({"lower": "↓", "higher": "↑"})
    lines = [
        ["", *(f"{metric} {arrow}" for metric, arrow in arrows.items()), "rows", "seconds"],
        ["---", *["--:"] * (len(arrows) + 2)],
    ]
    for method, rows in summary.groupby("method", sort=False):
        cells = [cell(own) for _, own in rows.groupby("metric", sort=False)]
        lines.append([str(method), *cells, f"{rows['rows'].mean():,.0f}", f"{rows['seconds'].mean():.3f}"])
    text = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if "road" in arrows:
        ratios = against_inputs(read_csv(folders[0] / "scores.csv"), "probed")
        ratios.to_csv(PUBLISHED / f"{name}_ratios.csv", index=False, float_format="%.3f")
        text += "\n\n" + ratios.to_string(index=False, float_format="{:.2f}".format)
    return f"{text}\n\n{[own['model'] for own in runs]}"


if __name__ == "__main__":
    known = experiments()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=known)
    parser.add_argument("--cores", default="all")
    arguments = parser.parse_args()
    for name in arguments.names:
        configs = known[name]
        names = [name] if len(configs) == 1 else [f"{name}_{config['seed']}" for config in configs]
        print(publish(name, [run(own, config, arguments.cores) for own, config in zip(names, configs, strict=True)]))
