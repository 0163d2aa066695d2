"""Mean ranks over a study's experiments (Demšar, 2006)."""

import numpy as np
import pandas as pd
lazy from scipy.stats import studentized_range

COLUMNS = ["mean_rank", "experiments", "friedman_p", "critical_difference"]
_PERMUTATIONS = 9999


def with_mean_ranks(summary: pd.DataFrame, level: float, seed: int) -> pd.DataFrame:
    """On each metric, the methods that all its experiments have are ranked by their means, in each experiment."""
    ranked = summary.dropna(subset=["mean", "better"])
    rows = []
    for metric, own in ranked.groupby("metric", sort=False):
        losses = own.assign(loss=own["mean"].where(own["better"] == "lower", -own["mean"]))
        means = losses.pivot(index="experiment", columns="method", values="loss").dropna(axis=1)
        if min(means.shape) > 1:
            ranks = means.map(lambda mean: float(f"{mean:.6g}")).rank(axis=1)  # rounding breaks no tie
            tests = len(ranks), _friedman(ranks.to_numpy(), seed), _nemenyi(len(ranks), ranks.shape[1], level)
            rows += [(method, metric, rank, *tests) for method, rank in ranks.mean().items()]
    found = pd.DataFrame(rows, columns=["method", "metric", *COLUMNS]).astype(dict.fromkeys(COLUMNS, float))
    found = found.astype({"experiments": "Int64", "method": summary["method"].dtype, "metric": summary["metric"].dtype})
    return summary.merge(found, "left", ["method", "metric"])


def _friedman(ranks: np.ndarray, seed: int) -> float:
    """By permuting each experiment's ranks, since the chi-squared form needs many experiments."""
    rng = np.random.default_rng(seed)
    totals = sum(rng.permuted(np.tile(np.sort(row), (_PERMUTATIONS, 1)), axis=1) for row in ranks)
    as_spread = (np.square(totals).sum(1) >= np.square(ranks.sum(0)).sum()).sum()
    return float(as_spread + 1) / (_PERMUTATIONS + 1)


def _nemenyi(experiments: int, methods: int, level: float) -> float:
    """Two mean ranks that lie further apart than this differ significantly."""
    return studentized_range.ppf(1 - level, methods, np.inf) * np.sqrt(methods * (methods + 1) / (12 * experiments))
