"""Probed SEA-NN: let the model correct a map, and then fit a DSF to what it loses. docs/probing.md has the reasons."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seann.basics.seeds import generator
from seann.config.limits import Rows
from seann.explainers.base import GeneralEnsemble
from seann.explainers.probe import Probe, has_gradients
from seann.features.space import FeatureSpace
from seann.features.values import ValueSpace
from seann.models import precision
from seann.models.masking import losses_along
from seann.models.numerics import is_large
from seann.models.predictor import Predictor
from seann.submodular.curves import fitted_to_curves
from seann.submodular.dsf import Array, Indices
from seann.submodular.greedy import marginal_gains, top

BUDGET, LARGE_BUDGET = 200, 72  # the latter for gradient rows of large inputs, which cost the most
RATE, AVERAGING = 0.35, 0.1
SHARES = 0.02, 0.7  # of the features, in the smallest and the largest set
SOFTNESS = 0.4  # the width of a set's soft edge, as a share of its size
# The model's signal is smoothed at a fine and at a coarse width, in cells. The coarse one starts wider for the set
# that is kept, which must hang together, than for the one that is removed. It shrinks to the fine one.
FINE, COARSE, HALF_LIFE = 0.5, (2.2, 1.1), 15
TRUST = 0, 0.15, 1  # where probing only guesses: the shares of its correction that are tried
_GOLDEN = (5**0.5 - 1) / 2
_ROWS_EACH = 8  # to size groups by: a probe's two rows, and what their gradients hold


class ProbedSEA(GeneralEnsemble):
    """`budget` is the model rows for each sample, beyond its input maps."""

    optimises = (
        "deletion",
        "insertion",
        "comprehensiveness",
        "sufficiency",
        "auc_tp",
        "deletion:noise",
        "insertion:noise",
    )
    batched = True

    def init_ensemble(self, budget: Annotated[Rows, Field(ge=8)] | None = None) -> None:
        self.budget = budget
        self._halved: dict[torch.Size, Predictor | None] = {}

    @property
    def has_own_signs(self) -> bool:  # type: ignore[override]
        """A regression's features are ranked by how far they move it, either way."""
        return self.model.task != "regression"

    def units(self) -> str:
        lost = "change of the prediction" if self.model.task == "regression" else "share of the probability"
        return f"{lost} that goes with a feature"

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        inputs, labels = kwargs["inputs"], kwargs["label"]
        features = self.features(inputs)
        is_costly = is_large(inputs) and has_gradients(self.model, features)
        budget = self.budget or (LARGE_BUDGET if is_costly else BUDGET) * features.draws
        ends = 2 if features.signed and self.has_own_signs else 1  # of the ranking, that are measured
        sizes = _measured_sizes(features.n, budget // (ends * features.draws))
        left = budget - ends * (1 + len(sizes) * features.draws) - precision.CHECK_ROWS * is_costly
        scores = heatmaps.flatten(2).mean(1)
        for model, chosen in self._by_precision(features, inputs, labels):

            def search(inputs: Tensor, labels: Tensor, start: Tensor, model: Predictor = model) -> Tensor:
                streams = [generator(seed, "probing") for seed in self.seeds(inputs)]
                found = _search(Probe(model, features, inputs, labels, streams), start.cpu().numpy(), left)
                return torch.from_numpy(found).to(start)

            scores[chosen] = self.model.in_groups(search, _ROWS_EACH, inputs[chosen], labels[chosen], scores[chosen])

        def gains(inputs: Tensor, labels: Tensor, scores: Tensor) -> Tensor:
            measured = partial(_gains, self.model, features, inputs, labels, sizes)
            return measured(scores, 1) - measured(-scores, -1) if ends == 2 else measured(scores, 1)

        return self.model.in_groups(gains, _ROWS_EACH, inputs, labels, scores)

    def _by_precision(self, features: FeatureSpace, inputs: Tensor, labels: Tensor) -> list[tuple[Predictor, Tensor]]:
        """Each model to probe, with its samples as booleans. One in bfloat16 gets those that it holds for."""
        exact, shape = self.model.fast(inputs), inputs.shape[1:]
        if shape not in self._halved:
            self._halved[shape] = precision.halved(self.model, inputs) if has_gradients(exact, features) else None
        if (rough := self._halved[shape]) is None:
            return [(exact, torch.ones_like(labels, dtype=torch.bool))]

        def check(inputs: Tensor, labels: Tensor) -> Tensor:
            return precision.holds(self.model, rough, features.as_a(ValueSpace), inputs, labels)

        holds = self.model.in_groups(check, _ROWS_EACH, inputs, labels)
        return [(model, chosen) for model, chosen in ((rough, holds), (exact, ~holds)) if chosen.any()]


def _measured_sizes(n: int, removals: int) -> Indices:
    """The sizes of the sets whose losses are measured: about doubling up to n, for a sixth of the removals at most."""
    count = max(1, min(math.ceil(math.log2(n)) + 1, removals // 6))
    return np.unique(np.geomspace(n, 1, count).round().astype(np.intp))


def _search(probe: Probe, start: Array, rows: int) -> Array:
    """Scores (N, n) whose best sets keep more of the prediction than those of `start`, and take more of it away."""
    features = probe.features
    scores = average = first = _standardised(_smoothed(features, start, FINE))
    steps = probe.steps_within(rows, len(TRUST))
    for step in range(steps):
        share = SHARES[0] + (SHARES[1] - SHARES[0]) * ((step * _GOLDEN + 0.5) % 1)
        depth = _depth(scores, share)
        signals, weights = probe(_sigmoid(depth), step)
        widths = FINE + (np.array(COARSE) - FINE) * 0.5 ** (step / HALF_LIFE)
        sides = np.stack([_at_two_scales(features, *side) for side in zip(signals, widths, strict=True)])
        edge = _sigmoid(depth / 2)
        nearness = 0.5 + 2 * edge * (1 - edge)  # the response says most about the features near the set's edge
        scores = _standardised(scores + RATE * nearness * (weights[..., None] * sides).sum(0))
        average = average + max(AVERAGING, 1 / (step + 2)) * (scores - average)
    if probe.guesses and steps > 0:
        return probe.best_of(np.stack([_standardised(first + trust * (average - first)) for trust in TRUST]))
    return average


def _gains(
    model: Predictor, features: FeatureSpace, inputs: Tensor, labels: Tensor, sizes: Indices, scores: Tensor, sign: int
) -> Tensor:
    """(N, n): greedy's marginal gains, under a DSF that follows what the model loses without the best features.

    With a `sign` of -1, it follows what the model gains.
    """
    own = scores.cpu().numpy()
    ranking = top(own, features.n)
    places = torch.from_numpy(np.argsort(ranking, axis=1)).to(inputs.device)
    losses = losses_along(model, features, inputs, labels, places, sizes.tolist()).cpu().numpy()
    gains = marginal_gains(fitted_to_curves(own, sizes, sign * losses), ranking)
    has_order = np.ptp(own, axis=1, keepdims=True) > 0
    return torch.from_numpy(gains * (has_order | (features.n == 1))).to(scores)


def _depth(scores: Array, share: float) -> Array:
    """(N, n): how far inside the best set of this size each feature lies, in widths of the soft edge."""
    n = scores.shape[1]
    size = max(1.0, share * n)
    depth = np.empty(scores.shape)
    np.put_along_axis(depth, top(scores, n), (size - 0.5 - np.arange(n)) / (SOFTNESS * size), 1)
    return depth


def _at_two_scales(features: FeatureSpace, signal: Array, coarse: float) -> Array:
    return _unit(_unit(_smoothed(features, signal, FINE)) + _unit(_smoothed(features, signal, coarse)))


def _smoothed(features: FeatureSpace, values: Array, cells: float) -> Array:
    return features.smooth(torch.from_numpy(values), cells).numpy()


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _unit(values: Array) -> Array:
    return values / (np.sqrt((values * values).mean(1, keepdims=True)) + 1e-30)


def _standardised(values: Array) -> Array:
    return (values - values.mean(1, keepdims=True)) / (values.std(1, keepdims=True) + 1e-12)
