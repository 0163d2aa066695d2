"""Shapley values of the target's probability, or of a regression's prediction. docs/tables.md has the method."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seann.basics.seeds import generator
from seann.config.limits import Rows
from seann.explainers.base import GeneralExplainer
from seann.features.space import FeatureSpace
from seann.models.predictor import Predictor
from seann.submodular.dsf import Array, Indices

PAIRS = 100  # of an ordering and its reverse, each against one background row
BUDGET = 6000  # rows. Where all pairs would take more, the weaker features get fewer
_FEW_FEATURES, _MOST_EXACT_ROWS = 10, 110_000
_REPEATED = 0.12  # the share of the pairs that are run again in another order, to measure the error


class Estimate(NamedTuple):
    values: Array  # (n,)
    variances: Array  # (n,), of their errors


class _Game:
    """One sample against the rows that stand in for its removed features."""

    def __init__(self, model: Predictor, features: FeatureSpace, sample: Tensor, label: int, bases: Array) -> None:
        """`sample` is a batch of one, and `bases` (B, outputs) are the outcomes with every feature removed."""
        self.model, self.features, self.sample, self.label = model, features, sample, label
        self.bases = bases[:, label]
        self.rows = None if features.background is None else features.background.to(sample)
        self.whole = float(_outcomes(model, sample)[0, label])
        copies = sample.expand(len(bases), *sample.shape[1:])
        self.differs = features.changed_by(copies, self.rows).cpu().numpy()  # (B, n). The rest cost no rows

    def __call__(self, gone: np.ndarray, against: Indices) -> Array:
        """(R,) outcomes, without the features `gone` (R, n), which come from the background rows `against` (R,)."""
        found, size = np.empty(len(gone)), self.model.budget(self.sample)
        for start in range(0, len(gone), size):
            part = slice(start, start + size)
            removed = torch.from_numpy(gone[part]).to(self.sample.device)
            copies = self.sample.expand(len(removed), *self.sample.shape[1:])
            rows = self.features.remove(copies, removed, None if self.rows is None else self.rows[against[part]])
            found[part] = _outcomes(self.model, rows)[:, self.label]
        return found

    def walk(self, steps: Indices, against: Indices) -> Array:
        """Restore the features at their `steps` (W, n), from one background row each -> (W, n): each step's change.

        Features that share a step each get its whole change.
        """
        walks = np.arange(len(steps))[:, None]
        moves = np.zeros((len(steps), steps.max() + 1), bool)
        walk, feature = self.differs[against].nonzero()
        moves[walk, steps[walk, feature]] = True
        moved = moves.cumsum(1)
        after_moves = np.full((len(steps), moves.shape[1] + 1), self.whole)
        after_moves[:, 0] = self.bases[against]
        walk, step = (moves & (moved < moved[:, -1:])).nonzero()
        after_moves[walk, moved[walk, step]] = self(steps[walk] > step[:, None], against[walk])
        return np.diff(after_moves[walks, moved], prepend=after_moves[:, :1])[walks, steps]


class Shapley(GeneralExplainer):
    """Exact for few features, and sampled for more, at about `budget` rows a sample."""

    batched = True

    def init_explainer(self, budget: Annotated[Rows, Field(ge=8)] | None = None) -> None:
        self.budget = budget
        self._bases: Array | None = None

    def units(self) -> str:
        return "units of the prediction" if self.model.task == "regression" else "probability"

    @torch.no_grad()
    def explain(self, x_in: Tensor, **kwargs: Any) -> np.ndarray:
        features, model, maps = self.features(x_in), self.model.fast(x_in), []
        for sample, label, name in zip(x_in.split(1), self.labels(x_in, kwargs).tolist(), kwargs["ids"], strict=True):
            game = _Game(model, features, sample, label, self._emptied(model, features, sample))
            values, variances = self._estimate(game)
            self.details[name] = {"base_value": float(game.bases.mean()), "standard_errors": np.sqrt(variances)}
            maps.append(values)
        return np.stack(maps)

    def _emptied(self, model: Predictor, features: FeatureSpace, sample: Tensor) -> Array:
        if features.background is None:
            everything = torch.ones(1, features.n, dtype=torch.bool, device=sample.device)
            return _outcomes(model, features.remove(sample, everything))
        if self._bases is None:  # the same for every sample
            self._bases = _outcomes(model, features.background.to(sample))
        return self._bases

    def _estimate(self, game: _Game) -> Estimate:
        n, rows = game.features.n, len(game.bases)
        is_few = self.budget is None and n <= _FEW_FEATURES
        if n < 20 and 2**n * rows <= (_MOST_EXACT_ROWS if is_few else self.budget or BUDGET):
            return _exact(game)
        # Every sample meets the same orderings, so that none depends on its batch.
        values, variances = _sampled(game, self.budget, generator(self.context.seed, "shapley"))
        # They must add up to the whole change. What is missing goes to those that are least sure.
        weights = variances if variances.any() else np.abs(values) if values.any() else np.ones(n)
        missing = game.whole - game.bases.mean() - values.sum()
        return Estimate(values + missing * weights / weights.sum(), variances)


def _outcomes(model: Predictor, rows: Tensor) -> Array:
    return model.outcomes(model(rows).double()).cpu().numpy()


def _exact(game: _Game) -> Estimate:
    """A set is a number whose bits are its removed features."""
    n = game.features.n
    sets, bits = np.arange(2**n), 2 ** np.arange(n)
    members = sets[:, None] & bits > 0
    effective = sets & (game.differs @ bits)[:, None]  # (B, sets): without the features that the row shares
    row, own = ((effective == sets) & (sets > 0)).nonzero()
    outcomes = np.full(effective.shape, game.whole)
    outcomes[row, own] = game(members[own], row)
    worth = np.take_along_axis(outcomes, effective, 1).mean(0)
    weights = np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)] + [0])[members.sum(1)]
    return Estimate(weights @ (worth[:, None] - worth[sets[:, None] | bits]), np.zeros(n))


def _sampled(game: _Game, budget: int | None, rng: np.random.Generator) -> Estimate:
    """Where the rows don't suffice for all features in all pairs, half of them go to the strongest features alone."""
    n, rows = game.features.n, len(game.bases)
    affordable = max(2, int((budget or BUDGET) / (2 * n * (1 + _REPEATED))))
    pairs = max(PAIRS, affordable if budget else min(rows, affordable))
    pairs = pairs - pairs % rows if pairs >= rows else pairs  # every row counts alike
    against = np.arange(pairs) % rows
    first = max(2, affordable // 2)
    strong = int((budget or BUDGET) / (4 * (pairs - first) * (1 + _REPEATED))) - 1 if pairs > first else 0
    if affordable >= pairs or rows == 1 or strong < 2:
        return _summed_up(*_in_pairs(game, np.arange(n), against[:affordable], rng), rows)
    changes, noise = _in_pairs(game, np.arange(n), against[:first], rng)
    chosen = np.argsort(-np.square(changes).sum(0), kind="stable")[:strong]
    blocks = np.full(n, strong)
    blocks[chosen] = np.arange(strong)
    more, more_noise = _in_pairs(game, blocks, against[first:], rng)
    found, better = _summed_up(changes, noise, rows), _summed_up(np.vstack([changes, more]), more_noise, rows)
    found.values[chosen], found.variances[chosen] = better.values[chosen], better.variances[chosen]
    return found


def _in_pairs(game: _Game, blocks: Indices, against: Indices, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each pair's mean changes (P, n), and their variance (n,) from one ordering to the next.

    Features with the same number in `blocks` (n,) move together.
    """
    count, repeated = blocks.max() + 1, max(1, round(_REPEATED * len(against)))
    rows = np.concatenate([against, against[:repeated]])
    steps = rng.random((len(rows), count)).argsort(1)[:, blocks]
    forth, back = np.split(game.walk(np.vstack([steps, count - 1 - steps]), np.tile(rows, 2)), 2)
    changes, again = np.split((forth + back) / 2, [len(against)])
    measured = np.square(changes[:repeated] - again).mean(0) / 2
    # So few repeats miss rare jumps. How much a pair's two walks differ, in all pairs, shows which features have them.
    lopsided = np.square(forth - back).mean(0)
    noise = (measured + lopsided * measured.sum() / max(lopsided.sum(), 1e-300)) / 2
    changes[:repeated] = (changes[:repeated] + again) / 2
    return changes, noise


def _summed_up(changes: Array, noise: Array, rows: int) -> Estimate:
    """The spread between background rows is an error only as far as some weren't used."""
    unused = max(0.0, 1 - len(changes) / rows)
    between = np.maximum(changes.var(0, ddof=1) - noise, 0)
    return Estimate(changes.mean(0), (noise + unused * between) / len(changes))
