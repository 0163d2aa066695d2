"""How SEA-NN's maps of the 64 Fashion-MNIST heatmap triples in tests/golden relate to their inputs."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import seann
from benchmarks import published
from seann.basics.scaling import rescale

VARIANTS: dict[str, dict[str, Any]] = {
    "sea": {"thresholds": "paper"},
    "sea_published": {"thresholds": "paper", "average": False},
    "sea_random_start": {"thresholds": "paper", "init": (0, 0.1)},
    "top_400": {"thresholds": list(range(40, 401, 40))},
    "default": {},
}


def _weaker_half(values: np.ndarray, heatmaps: np.ndarray) -> float:
    """Spearman's correlation with the mean heatmap, over the half of the features that `values` ranks lowest."""
    weak = np.argsort(values)[: len(values) // 2]
    return spearmanr(values[weak], heatmaps.mean(0)[weak]).statistic


def measure() -> pd.DataFrame:
    """For each variant, the share of its top 20 that one more epoch keeps, and the order of its weaker half."""
    heatmaps = rescale(np.load("tests/golden/heatmaps.npz")["heatmaps"].reshape(64, 3, -1))
    rows = []
    for name, settings in VARIANTS.items():
        maps, later = (seann.ensemble(heatmaps, **settings, epochs=epochs).numpy() for epochs in (50, 51))
        kept = [len(np.intersect1d(a.argsort()[-20:], b.argsort()[-20:])) for a, b in zip(maps, later, strict=True)]
        rows.append((name, np.mean(kept) / 20, np.mean(list(map(_weaker_half, maps, heatmaps, strict=True)))))
    authors = np.load("tests/golden/fashion_full.npz")
    order = _weaker_half(authors["attribution"].ravel(), authors["heatmaps"].reshape(3, -1))
    rows.append(("the authors' solver, one image", np.nan, order))
    return pd.DataFrame(rows, columns=["method", "top_20_kept", "weaker_half"])


if __name__ == "__main__":
    published.keep("fits", measure())
    print(published.tables("fits")["scores"])
