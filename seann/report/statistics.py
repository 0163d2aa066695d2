"""From per-sample scores to intervals, paired tests and ranks."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seann.basics.errors import InputError, blame
from seann.plugins.scales import SCALES, Scale
from seann.report import across, replicates
from seann.report.tables import by_experiment

LEVEL = 0.05
RESAMPLES = 1000
Directions = Mapping[str, str | Scale | None]
_PAIR = ["metric", "method", "other", "difference", "ci_low", "ci_high", "n", "p", "p_adjusted"]


def long_table(values: np.ndarray, samples: Any, methods: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Scores (samples, methods, metrics), one a row."""
    index = pd.MultiIndex.from_product([samples, methods, metrics], names=["sample", "method", "metric"])
    return pd.DataFrame({"value": values.ravel()}, index).reset_index()


class _Scores(NamedTuple):
    """One metric's, with seeds and samples down, and methods across."""

    given: pd.DataFrame
    counted: pd.DataFrame  # without samples that no method defines, and with the worst value for other gaps
    better: str | None


def _experiments(scores: pd.DataFrame) -> dict[str | None, pd.DataFrame]:
    if not isinstance(scores, pd.DataFrame) or not {"sample", "method", "metric", "value"} <= set(scores):
        raise InputError("scores must be a DataFrame with the columns sample, method, metric and value")
    for name in (name for name in ("experiment", "seed") if name in scores and scores[name].isna().any()):
        raise InputError(f"scores have rows without their {name}")
    return by_experiment(scores)


def stacked(parts: Mapping[str | None, pd.DataFrame]) -> pd.DataFrame:
    """The inverse of `by_experiment`."""
    if None in parts:
        return parts[None]
    filled = {name: part for name, part in parts.items() if len(part)} or parts
    return pd.concat(filled, names=["experiment"]).reset_index("experiment").reset_index(drop=True)


def _by_metric(scores: pd.DataFrame, directions: Directions | None) -> dict[str, _Scores]:
    keys = [key for key in ("seed", "sample", "method", "metric") if key in scores]
    if len(twice := scores[scores.duplicated(keys)]):
        raise InputError(f"scores hold {twice[keys].iloc[0].tolist()} twice; give each sample an id of its own")
    scores = scores.assign(seed=scores.get("seed", 0))
    with blame("scores"):
        values = scores["value"].astype(float)
    scores, methods = scores.assign(value=values.where(np.isfinite(values))), scores["method"].unique()
    found = {}
    for metric, rows in scores.groupby("metric", sort=False):
        given = rows.pivot(index=["seed", "sample"], columns="method", values="value").reindex(columns=methods)
        scale = _scale(str(metric), scores, directions or {})
        counted = given.dropna(how="all")
        if scale.better and len(counted):
            # A method with no score at all, as imported maps have no sensitivity, stays without one.
            applies = counted.columns[counted.notna().any()]
            counted = counted.fillna(dict.fromkeys(applies, _worst(counted, scale)))
        found[str(metric)] = _Scores(given, counted, scale.better)
    return found


def as_counted(scores: pd.DataFrame, directions: Directions) -> dict[str, pd.DataFrame]:
    """Each metric's values as the means take them, with seeds and samples down, and methods across."""
    return {metric: own.counted for metric, own in _by_metric(scores, directions).items()}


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


def _interval(values: pd.Series, seed: int) -> tuple[float, float]:
    if len(values) < 2:
        return np.nan, np.nan
    if replicates.seeds_in(values) > 1:
        return replicates.estimate(values).interval(LEVEL)
    ordered, rng = np.sort(values), np.random.default_rng(seed)
    means = [ordered[rng.integers(0, len(values), (50, len(values)))].mean(1) for _ in range(RESAMPLES // 50)]
    return tuple(np.quantile(means, [LEVEL / 2, 1 - LEVEL / 2]))


def _count(values: pd.Series) -> int:
    """Of samples, for one seed."""
    return round(len(values) / max(1, replicates.seeds_in(values)))


def _paired(a: pd.Series, b: pd.Series) -> tuple[float, float, float, int, float]:
    differences = (a - b).dropna()
    mean, n = replicates.mean_of(differences), _count(differences)
    if len(differences) < 2:
        return mean, np.nan, np.nan, n, np.nan
    if np.allclose(a, b, rtol=1e-6, atol=1e-12, equal_nan=True) or not differences.any():
        return mean, mean, mean, n, 1.0  # a t-test would find rounding significant
    if np.ptp(differences) <= 1e-12 * abs(mean):
        return mean, mean, mean, n, 0.5 ** (n - 1)  # no spread for a t-test; the sign test holds
    estimate = replicates.estimate(differences)
    return mean, *estimate.interval(LEVEL), n, estimate.p


def adjusted_for_many(p: np.ndarray) -> np.ndarray:
    """Benjamini and Yekutieli's. SciPy's statistics take longer to import than a small run takes to summarise."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    places = np.arange(1, len(order) + 1)
    scaled = p[order] * len(order) * (1 / places).sum() / places
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted


def compare(scores: pd.DataFrame, directions: Directions | None = None) -> pd.DataFrame:
    """Each pair of methods on each metric: the mean of `method` minus `other`, its 95% interval and a paired t-test.

    `p_adjusted` controls the false discovery rate over a metric's pairs (Benjamini and Yekutieli).
    Undefined values, and the columns `experiment` and `seed`, count as in `summarise`.
    """
    return stacked({name: _compared(own, directions) for name, own in _experiments(scores).items()})


def _compared(scores: pd.DataFrame, directions: Directions | None) -> pd.DataFrame:
    rows = []
    for metric, (_, table, _) in _by_metric(scores, directions).items():
        pairs = [(metric, a, b, *_paired(table[a], table[b])) for a, b in combinations(table, 2)]
        adjusted = adjusted_for_many(np.array([pair[-1] for pair in pairs]))
        rows += [(*pair, own) for pair, own in zip(pairs, adjusted, strict=True)]
    return pd.DataFrame(rows, columns=_PAIR)


def both_ways(pairs: pd.DataFrame) -> pd.DataFrame:
    """What `compare` returns, with each pair also the other way round."""
    swapped = pairs.rename(columns={"method": "other", "other": "method", "ci_low": "ci_high", "ci_high": "ci_low"})
    swapped[["difference", "ci_low", "ci_high"]] *= -1
    return pd.concat([pairs, swapped], ignore_index=True)


def summarise(scores: pd.DataFrame, directions: Directions | None = None, seed: int = 0) -> pd.DataFrame:
    """Each method's mean on each metric, with a 95% bootstrap interval and a rank.

    `directions` says "lower" or "higher" for a metric that isn't built in. A value that is undefined for one method but
    not for all counts as the metric's worst, so that all means are over the same samples and no failure pays.

    A column `seed` holds replicates. With a column `experiment`, each is summarised apart, and mean ranks are added.
    """
    experiments = _experiments(scores)
    summary = stacked(
        {key: ranked(own, _compared(own, directions), directions, seed) for key, own in experiments.items()}
    )
    return summary if None in experiments else across.with_mean_ranks(summary, LEVEL, seed)


def ranked(scores: pd.DataFrame, pairs: pd.DataFrame, directions: Directions | None, seed: int) -> pd.DataFrame:
    """One experiment's summary, given what `compare` returns."""
    decided = pairs[pairs["p_adjusted"] < LEVEL]
    rows = []
    for metric, (given, counted, better) in _by_metric(scores, directions).items():
        ranks = _ranks(counted, decided[decided["metric"] == metric], better) if better else {}
        for method in counted:
            values, seeds = counted[method].dropna(), replicates.seeds_in(given[method])
            defined = given[method].count()
            counts = round(defined / seeds), seeds, len(given) - defined
            interval = _interval(values, seed)
            rows.append((method, metric, replicates.mean_of(values), *interval, *counts, better, ranks.get(method)))
    columns = ["method", "metric", "mean", "ci_low", "ci_high", "n", "seeds", "undefined", "better", "rank"]
    summary = pd.DataFrame(rows, columns=columns).astype({"rank": "Int64"})
    return summary if {"seed", "experiment"} & set(scores) else summary.drop(columns="seeds")


def _ranks(values: pd.DataFrame, decided: pd.DataFrame, better: str) -> dict[str, int]:
    """One more than the number of methods that are significantly better, but never ahead of a better mean.

    Without that rule a noisy method, which few others beat significantly, would rank above steady ones.
    """
    first_loses = (decided["difference"] > 0) == (better == "lower")
    losers = decided["method"].where(first_loses, decided["other"])
    winners = decided["other"].where(first_loses, decided["method"])
    means = values.groupby("seed").mean().mean()[values.count() > 1]
    ranks: dict[str, int] = {}
    for _, level in means.groupby(means if better == "lower" else -means):  # best first, equal means together
        rank = max(ranks.values(), default=1)
        for method in level.index:
            above = [ranks.get(winner, 1) for winner in winners[losers == method]]
            rank = max(rank, 1 + len(above), 1 + max(above, default=0))
        ranks |= dict.fromkeys(level.index, rank)
    return ranks
