"""The experiments behind the docs. Data sets are read from data/, as the configs say."""

from pathlib import Path
from typing import Any

import yaml

FOREST = {"classification": "RandomForestClassifier", "regression": "RandomForestRegressor"}
AS_CONFIGURED = ("fashion_probing", "imagenet", "imagenet_search", "pets", "cub", "tiny_imagenet", "titanic", "mpg")
# Left out where only probing's ratio to its inputs is reported.
RIVALS = ("random", "centre", "edges", "grad_cam", "greedy_search", "signed_ig", "sea", "optimised", "randomisation")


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


def _sweeps() -> dict[str, Any]:
    config = _config("fashion_sweeps")
    config["ensembles"]["sea_then_mean"] = {"class": "benchmarks/spliced.py:Spliced", "of": ["sea", "mean"]}
    return config


def experiments() -> dict[str, list[dict[str, Any]]]:
    """Each table's runs: one, or one for each seed."""
    second = {"kind": "custom", "factory": "configs/second_cnn.py:network", "train": "all"}
    return {
        **{name: [_config(name)] for name in AS_CONFIGURED},
        "fashion_mnist": [_config("fashion_mnist", seed=seed) for seed in range(3)],
        "fashion_sweeps": [_sweeps()],
        "brain_mri": [_config("brain_mri", model=_config("cub")["model"])],
        "fashion_thresholds": [_config("fashion_thresholds")],
        "fashion_thresholds_second_cnn": [_config("fashion_thresholds", model=second)],
        "fashion_second_cnn": [_config("fashion_probing", RIVALS, model=second)],
        "imagenet_resnet50": [
            _config("imagenet", RIVALS, samples=4, model={"kind": "timm", "name": "resnet50.a1_in1k"})
        ],
        **{f"{name}_forest": [_with_forest(name)] for name in ("titanic", "mpg")},
    }
