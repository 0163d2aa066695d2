"""Paired comparisons of methods on the same samples, with 95% bootstrap intervals."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

CURVES = {
    "deletion": {},
    "insertion": {},
    "deletion_blur": {"metric": "deletion", "params": {"fill": "blur"}},
    "insertion_blur": {"metric": "insertion", "params": {"fill": "blur"}},
}


def _interval(statistic: Callable[..., np.ndarray], *samples: Iterable[float]) -> tuple[float, float, float]:
    arrays = [np.asarray(sample, float) for sample in samples]
    found = bootstrap(arrays, statistic, paired=True, method="percentile", rng=np.random.default_rng(0))
    return float(statistic(*arrays)), *found.confidence_interval


def ratio(ours: Iterable[float], theirs: Iterable[float]) -> str:
    found = _interval(lambda a, b, axis=-1: a.mean(axis) / b.mean(axis), ours, theirs)
    return "{:.2f} ({:.2f} to {:.2f})".format(*found)


def difference(ours: Iterable[float], theirs: Iterable[float]) -> str:
    found = _interval(lambda a, b, axis=-1: (a - b).mean(axis), ours, theirs)
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*found)


def by_sample(scores: pd.DataFrame) -> pd.DataFrame:
    """`evaluate`'s table, with a column for each (metric, method). Samples with a blank map are left out."""
    return scores.pivot(index="sample", columns=["metric", "method"], values="value").dropna()


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
