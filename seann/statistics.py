"""From per-sample scores to intervals, paired tests and ranks."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.05
RESAMPLES = 1000
_PAIR = ["metric", "method", "other", "difference", "ci_low", "ci_high", "n", "p", "p_adjusted"]


def long_table(values: np.ndarray, samples: Any, methods: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Scores (samples, methods, metrics), one a row."""
    index = pd.MultiIndex.from_product([samples, methods, metrics], names=["sample", "method", "metric"])
    return pd.DataFrame({"value": values.ravel()}, index).reset_index()


def _by_metric(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each metric, samples down and methods across."""
    methods = scores["method"].unique()
    return {
        str(metric): rows.pivot(index="sample", columns="method", values="value").reindex(columns=methods)
        for metric, rows in scores.groupby("metric", sort=False)
    }


def _interval(values: np.ndarray, seed: int) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    result = stats.bootstrap(
        (np.sort(values),),
        np.mean,
        n_resamples=RESAMPLES,
        batch=50,
        method="percentile",
        rng=np.random.default_rng(seed),
    )
    return result.confidence_interval


def _paired(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float, int, float]:
    differences = (a - b)[~np.isnan(a - b)]
    n = len(differences)
    mean = differences.mean() if n else np.nan
    if n < 2:
        return mean, np.nan, np.nan, n, np.nan
    if np.allclose(a, b, rtol=1e-6, atol=1e-12, equal_nan=True) or not differences.any():
        return mean, mean, mean, n, 1.0  # a t-test would find rounding significant
    if np.ptp(differences) <= 1e-12 * abs(mean):
        return mean, mean, mean, n, stats.binomtest(n, n).pvalue  # no spread for a t-test; the sign test holds
    test = stats.ttest_1samp(differences, 0)
    low, high = test.confidence_interval(1 - LEVEL)
    return mean, low, high, n, test.pvalue


def compare(scores: pd.DataFrame) -> pd.DataFrame:
    """Each pair of methods on each metric: the mean of `method` minus `other`, its 95% interval and a paired t-test.

    `p_adjusted` controls the false discovery rate over a metric's pairs (Benjamini and Yekutieli).
    """
    rows = []
    for metric, table in _by_metric(scores).items():
        pairs = [(metric, a, b, *_paired(table[a].to_numpy(), table[b].to_numpy())) for a, b in combinations(table, 2)]
        p = np.array([pair[-1] for pair in pairs])
        p[~np.isnan(p)] = stats.false_discovery_control(p[~np.isnan(p)], method="by")
        rows += [(*pair, adjusted) for pair, adjusted in zip(pairs, p, strict=True)]
    return pd.DataFrame(rows, columns=_PAIR)


def summarise(scores: pd.DataFrame, directions: Mapping[str, str | None] | None = None, seed: int = 0) -> pd.DataFrame:
    """Each method's mean on each metric, with a 95% bootstrap interval, `n` and the count of `undefined` values.

    For a metric in `directions` ("lower" or "higher"), `rank` is one more than the number of methods
    that are significantly better, so methods that the data can't tell apart share a rank.
    """
    return ranked(scores, compare(scores), directions or {}, seed)


def ranked(scores: pd.DataFrame, pairs: pd.DataFrame, directions: Mapping[str, str | None], seed: int) -> pd.DataFrame:
    """`summarise`, given what `compare` returns."""
    decided = pairs[pairs["p_adjusted"] < LEVEL]
    rows = []
    for metric, table in _by_metric(scores).items():
        direction = directions.get(metric)
        own = decided[decided["metric"] == metric]
        losers = own["method"].where((own["difference"] > 0) == (direction == "lower"), own["other"]).tolist()
        for method in table:
            values = table[method].dropna().to_numpy()
            rank = 1 + losers.count(method) if direction and len(values) > 1 else None
            mean = values.mean() if len(values) else np.nan
            rows.append(
                (method, metric, mean, *_interval(values, seed), len(values), len(table) - len(values), direction, rank)
            )
    columns = ["method", "metric", "mean", "ci_low", "ci_high", "n", "undefined", "better", "rank"]
    return pd.DataFrame(rows, columns=columns).astype({"rank": "Int64"})
