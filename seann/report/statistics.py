"""From per-sample scores to intervals, paired tests and ranks."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from seann.basics.errors import InputError, blame
from seann.plugins.scales import SCALES, Scale

LEVEL = 0.05
RESAMPLES = 1000
Directions = Mapping[str, str | Scale | None]
_PAIR = ["metric", "method", "other", "difference", "ci_low", "ci_high", "n", "p", "p_adjusted"]


def long_table(values: np.ndarray, samples: Any, methods: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Scores (samples, methods, metrics), one a row."""
    index = pd.MultiIndex.from_product([samples, methods, metrics], names=["sample", "method", "metric"])
    return pd.DataFrame({"value": values.ravel()}, index).reset_index()


class _Scores(NamedTuple):
    """One metric's, with samples down and methods across."""

    given: pd.DataFrame
    counted: pd.DataFrame  # without samples that no method defines, and with the worst value for other gaps
    better: str | None


def _by_metric(scores: pd.DataFrame, directions: Directions | None) -> dict[str, _Scores]:
    keys = ["sample", "method", "metric"]
    if not isinstance(scores, pd.DataFrame) or not {*keys, "value"} <= set(scores):
        raise InputError("scores must be a DataFrame with the columns sample, method, metric and value")
    if len(twice := scores[scores.duplicated(keys)]):
        raise InputError(f"scores hold {twice[keys].iloc[0].tolist()} twice; give each sample an id of its own")
    with blame("scores"):
        values = scores["value"].astype(float)
    scores, methods = scores.assign(value=values.where(np.isfinite(values))), scores["method"].unique()
    found = {}
    for metric, rows in scores.groupby("metric", sort=False):
        given = rows.pivot(index="sample", columns="method", values="value").reindex(columns=methods)
        scale = _scale(str(metric), scores, directions or {})
        counted = given.dropna(how="all")
        if scale.better and len(counted):
            # A method with no score at all, as imported maps have no sensitivity, stays without one.
            applies = counted.columns[counted.notna().any()]
            counted = counted.fillna(dict.fromkeys(applies, _worst(counted, scale)))
        found[str(metric)] = _Scores(given, counted, scale.better)
    return found


def _scale(metric: str, scores: pd.DataFrame, directions: Directions) -> Scale:
    """As the caller says, or else as `evaluate` noted on the table, or else that of the built-in of this name."""
    known = Scale(*scores.attrs.get("scales", {}).get(metric, SCALES.get(metric.lower(), Scale(None))))
    said: Any = directions.get(metric, known)
    if isinstance(said, Scale):
        return said
    if said not in ("lower", "higher", None):
        raise InputError(f"the direction of {metric} is 'lower' or 'higher', not {said!r}")
    return known if said == known.better else Scale(said)


def _worst(values: pd.DataFrame, scale: Scale) -> float:
    low, high = values.min(axis=None), values.max(axis=None)
    if scale.better == "higher":
        return low if scale.worst is None else min(low, scale.worst)
    if scale.worst is None:
        return high
    return max(high, scale.worst) if high > 0 or low == 0 else min(0, scale.worst)  # a regression's curves end at 0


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


def compare(scores: pd.DataFrame, directions: Directions | None = None) -> pd.DataFrame:
    """Each pair of methods on each metric: the mean of `method` minus `other`, its 95% interval and a paired t-test.

    `p_adjusted` controls the false discovery rate over a metric's pairs (Benjamini and Yekutieli).
    Undefined values count as in `summarise`.
    """
    rows = []
    for metric, (_, table, _) in _by_metric(scores, directions).items():
        pairs = [(metric, a, b, *_paired(table[a].to_numpy(), table[b].to_numpy())) for a, b in combinations(table, 2)]
        p = np.array([pair[-1] for pair in pairs])
        p[~np.isnan(p)] = stats.false_discovery_control(p[~np.isnan(p)], method="by")
        rows += [(*pair, adjusted) for pair, adjusted in zip(pairs, p, strict=True)]
    return pd.DataFrame(rows, columns=_PAIR)


def summarise(scores: pd.DataFrame, directions: Directions | None = None, seed: int = 0) -> pd.DataFrame:
    """Each method's mean on each metric, with a 95% bootstrap interval and a rank.

    `directions` says "lower" or "higher" for a metric that isn't built in. A value that is undefined for one method but
    not for all counts as the metric's worst, so that all means are over the same samples and no failure pays.
    """
    return ranked(scores, compare(scores, directions), directions, seed)


def ranked(scores: pd.DataFrame, pairs: pd.DataFrame, directions: Directions | None, seed: int) -> pd.DataFrame:
    """`summarise`, given what `compare` returns."""
    decided = pairs[pairs["p_adjusted"] < LEVEL]
    rows = []
    for metric, (given, counted, better) in _by_metric(scores, directions).items():
        ranks = _ranks(counted, decided[decided["metric"] == metric], better) if better else {}
        for method in counted:
            values, defined = counted[method].dropna().to_numpy(), given[method].count()
            mean = values.mean() if len(values) else np.nan
            counts = defined, len(given) - defined
            rows.append((method, metric, mean, *_interval(values, seed), *counts, better, ranks.get(method)))
    columns = ["method", "metric", "mean", "ci_low", "ci_high", "n", "undefined", "better", "rank"]
    return pd.DataFrame(rows, columns=columns).astype({"rank": "Int64"})


def _ranks(values: pd.DataFrame, decided: pd.DataFrame, better: str) -> dict[str, int]:
    """One more than the number of methods that are significantly better, but never ahead of a better mean.

    Without that rule a noisy method, which few others beat significantly, would rank above steady ones.
    """
    first_loses = (decided["difference"] > 0) == (better == "lower")
    losers = decided["method"].where(first_loses, decided["other"])
    winners = decided["other"].where(first_loses, decided["method"])
    means = values.mean()[values.count() > 1]
    ranks: dict[str, int] = {}
    for _, level in means.groupby(means if better == "lower" else -means):  # best first, equal means together
        rank = max(ranks.values(), default=1)
        for method in level.index:
            above = [ranks.get(winner, 1) for winner in winners[losers == method]]
            rank = max(rank, 1 + len(above), 1 + max(above, default=0))
        ranks |= dict.fromkeys(level.index, rank)
    return ranks
