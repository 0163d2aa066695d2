"""`seann.fit_dsf`: fit a DSF to a set function, asking about the subsets that it is least sure of."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt

from seann.basics.batching import spans
from seann.basics.errors import InputError
from seann.config.schema import adapt
from seann.submodular.dsf import DSF, Array, Indices
from seann.submodular.greedy import Selection, greedy_by_trying
from seann.submodular.structures import Chain, Sets, Structure

Budget = Annotated[int, Field(ge=8, le=1024)]
MOST_FEATURES = 1024
_CHAINS, _SWEEPS, _LAST_SWEEPS = 3, 4, 16
_CANDIDATES, _DENSITIES = 300, (0.25, 0.85)
_WEAK_GROUP = 0.1  # as a share of the largest credit
_ENOUGH = 0.5  # of its best member's credit. A slight overlap with that one doesn't make the others stand in for it


@dataclass
class FittedDSF:
    """f(S) = constant + modular(S) + dsf(S). It is submodular, and falls only where a feature speaks against."""

    dsf: DSF  # each unit holds features that stand in for each other
    modular: Array  # (n,)
    constant: float
    groups: list[list[int]]  # of two features or more, the strongest first
    r2: float  # on the last quarter of the subsets, each predicted before it was asked about
    subsets: Sets
    responses: Array

    def __call__(self, subsets: Any) -> Array:
        """(R, n) booleans -> (R,)."""
        given = np.asarray(subsets, float)
        if given.shape[-1:] != self.modular.shape:
            raise InputError(f"subsets have shape {given.shape}; expected (subsets, {len(self.modular)})")
        rows = given.reshape(-1, len(self.modular))
        return (self.constant + rows @ self.modular + self.dsf(rows[None])[0]).reshape(given.shape[:-1])

    @property
    def credit(self) -> Array:
        """(n,): what each feature adds by itself. So each of several sufficient ones gets all that it could give."""
        return self(np.eye(len(self.modular))) - self.constant

    @cached_property
    def _selection(self) -> Selection:
        return greedy_by_trying(self.dsf, len(self.modular), self.modular[None])

    @property
    def ranking(self) -> Indices:
        """The features as greedy picks them."""
        return self._selection.ranking[0]

    @property
    def gains(self) -> Array:
        """What each of `ranking` adds to those before it. A second copy adds next to nothing."""
        return self._selection.gains[0]


def fit_dsf(value: Callable[[Sets], Any], n: int, budget: int = 64, seed: int = 0, *, together: int = 1) -> FittedDSF:
    """`value` maps (R, n) booleans, the features present, to (R,) numbers. It is asked about `budget` subsets at most.

    At least `together` subsets go into one call. docs/redundancy.md has the method.
    """
    n, budget = adapt("n", Annotated[int, Field(ge=1, le=MOST_FEATURES)], n), adapt("budget", Budget, budget)
    rng = np.random.default_rng(adapt("seed", NonNegativeInt, seed))
    budget, chains = min(budget, 2 ** min(n, 20)), [Chain(n, rng) for _ in range(_CHAINS)]
    subsets = _opening(n, min(budget, max(4, budget // 6, together)), rng)
    responses, misses = _ask(value, subsets), np.empty(0)
    for part in spans(budget - len(subsets), max(together, budget // 24, 1)):
        guesses = [guess for chain in chains for guess in chain.run(subsets, responses, _SWEEPS)]
        new = _most_telling(guesses, chains[0], subsets, part.stop - part.start, rng)
        answers = _ask(value, new)
        misses = np.append(misses, answers - np.mean([guess(new) for guess in guesses], 0))
        subsets, responses = np.vstack([subsets, new]), np.append(responses, answers)
    guesses = [guess for chain in chains for guess in chain.run(subsets, responses, _LAST_SWEEPS)[_SWEEPS:]]
    last = misses[-max(1, budget // 4) :]
    r2 = 1 - np.mean(last**2) / responses.var() if len(last) and responses.var() > 0 else np.nan
    return _averaged(_plausible(guesses), float(r2), subsets, responses)


def _ask(value: Callable[[Sets], Any], subsets: Sets) -> Array:
    answers = value(subsets.copy())
    answers = np.asarray(answers.detach().cpu().double() if hasattr(answers, "detach") else answers, float)
    if answers.size != len(subsets):
        raise InputError(f"value returned shape {answers.shape} for {len(subsets)} subsets; expected one number each")
    if not np.isfinite(answers).all():
        raise NotFinite("value returned NaN or infinity")
    return answers.ravel()


class NotFinite(InputError):
    """The set function has no answer for a subset."""


def _opening(n: int, count: int, rng: np.random.Generator) -> Sets:
    """The whole set, and random ones."""
    return _new_among(_random_sets(n, count, rng), np.ones((1, n), bool), count, with_old=True)


def _random_sets(n: int, count: int, rng: np.random.Generator) -> Sets:
    """More than `count`. Where there are few subsets at all, each is among them."""
    drawn = rng.random((count + _CANDIDATES, n)) < rng.uniform(*_DENSITIES, (count + _CANDIDATES, 1))
    every = rng.permutation(2**n if n <= 11 else 0)[:, None] >> np.arange(n) & 1 > 0
    return np.vstack([drawn, every])


def _new_among(candidates: Sets, old: Sets, most: int, with_old: bool = False) -> Sets:
    both = np.vstack([old, candidates])
    first = np.sort(np.unique(np.packbits(both, axis=1), axis=0, return_index=True)[1])
    return both[first if with_old else first[first >= len(old)]][:most]


def _most_telling(
    guesses: Sequence[Structure], chain: Chain, asked: Sets, count: int, rng: np.random.Generator
) -> Sets:
    """The subsets on which the guesses differ most, each after what the ones before it will settle."""
    n = asked.shape[1]
    candidates = _random_sets(n, count, rng)
    # A feature that stands in for others shows only where all of those are missing.
    drawn = rng.integers(len(guesses), size=_CANDIDATES)
    for candidate, guess in zip(candidates[: _CANDIDATES // 2], drawn, strict=False):
        own = guesses[guess]
        strengths = own.weak + own.heights @ own.terms
        candidate &= strengths < 0.4 * strengths.max()
    candidates = _new_among(candidates, asked, count + _CANDIDATES)
    predictions = np.stack([guess(candidates) for guess in guesses], 1)
    disagreement = (predictions - predictions.mean(1, keepdims=True)) / len(guesses) ** 0.5
    factors, chosen = np.hstack([disagreement, chain.uncertainty(candidates)]), list[int]()
    for _ in range(min(count, len(candidates))):
        variances = np.square(factors).sum(1)
        variances[chosen] = -1
        chosen.append(best := int(variances.argmax()))
        factors -= 0.7 * np.outer(factors @ factors[best], factors[best]) / max(variances[best], 1e-300)
    return candidates[chosen]


def _plausible(guesses: list[Structure]) -> list[Structure]:
    """The best first, and none from a chain that is stuck far below it."""
    ranked = sorted(guesses, key=lambda guess: -guess.merit)
    return [guess for guess in ranked if guess.merit > ranked[0].merit - 8]


def _averaged(guesses: list[Structure], r2: float, subsets: Sets, responses: Array) -> FittedDSF:
    """The guesses' mean is a DSF too, with a unit for each of their groups."""
    heights: dict[tuple[bool, ...], float] = defaultdict(float, {(False,) * subsets.shape[1]: 0.0})
    for guess in guesses:
        for term, height in zip(guess.terms, guess.heights, strict=True):
            heights[tuple(term)] += height / len(guesses)
    layers = [np.array(list(heights), float).T[None], np.array(list(heights.values()))[None, :, None]]
    dsf = DSF(layers, [np.zeros_like(layer[:, :1]) for layer in layers], (1, 1), "cap")
    modular, constant = np.mean([guess.weak for guess in guesses], 0), np.mean([guess.constant for guess in guesses])
    fitted, best = FittedDSF(dsf, modular, float(constant), [], r2, subsets, responses), guesses[0]
    credit = fitted.credit
    weakest = _WEAK_GROUP * np.abs(credit).max()
    for term in np.argsort(-best.heights):
        members, height = np.flatnonzero(best.terms[term]), best.heights[term]
        if height > weakest and height >= _ENOUGH * credit[members].max():
            fitted.groups.append(members.tolist())
    return fitted
