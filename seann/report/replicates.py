"""The uncertainty of a mean over seeds and samples. Seeds are replicates of one experiment, and not more samples."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special


class Estimate(NamedTuple):
    mean: float
    error: float  # standard
    freedom: float  # degrees of

    def interval(self, level: float) -> tuple[float, float]:
        reach = special.stdtrit(self.freedom, 1 - level / 2) * self.error
        return self.mean - reach, self.mean + reach

    @property
    def p(self) -> float:
        """Of the two-sided t-test against zero."""
        return float(2 * special.stdtr(self.freedom, -abs(self.mean) / self.error))


def seeds_in(values: pd.Series) -> int:
    return values.index.get_level_values("seed").nunique()


def mean_of(values: pd.Series) -> float:
    """Each seed counts the same. `values` are by seed and sample."""
    return values.groupby("seed").mean().mean()


def estimate(values: pd.Series) -> Estimate:
    """From two or more `values`, by seed and sample, with none missing. For one seed it is Student's.

    Otherwise the variance is that of the seeds' means, plus what they hide because seeds share samples (two-way
    clustering: Cameron, Gelbach and Miller, 2011). It is never below that of the samples alone, so a seed that
    repeats another's scores adds no certainty. The degrees of freedom are Satterthwaite's.
    """
    seeds = seeds_in(values)
    if seeds == 1:
        return Estimate(values.mean(), values.sem(), len(values) - 1)
    by_seed = values.groupby("seed")
    of_seeds = by_seed.mean().var() / seeds
    shares = (values - by_seed.transform("mean")) / (seeds * by_seed.transform("size"))  # of the mean's error
    sums, squares = shares.groupby("sample").sum(), (shares**2).groupby("sample").sum()
    repeated = (sums**2 - squares) / (shares.groupby("sample").size() - 1).clip(lower=1)  # from seed to seed
    spare = max(1, len(sums) - 1)
    of_samples, of_scores, of_repeats = (parts.sum() * len(sums) / spare for parts in (sums**2, squares, repeated))
    variance = max(of_seeds + max(0, of_samples - of_scores), of_samples)
    if variance == 0:
        return Estimate(mean_of(values), 0, seeds - 1)
    # Whatever changes with the seed is seen in a few means only, even where those happen to lie close.
    of_few = min(variance, max(of_seeds, of_scores - of_repeats))
    freedom = variance**2 / (of_few**2 / (seeds - 1) + (variance - of_few) ** 2 / spare)
    return Estimate(mean_of(values), np.sqrt(variance), freedom)
