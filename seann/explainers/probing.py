"""Probed SEA-NN: let the model correct the DSF that the heatmaps gave. docs/probing.md has the reasons."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seann.basics.scaling import rescale
from seann.basics.seeds import generator
from seann.config.limits import Rows
from seann.explainers.base import GeneralEnsemble
from seann.explainers.probe import Probe
from seann.submodular.dsf import DSF, Array
from seann.submodular.fitting import attribute, fit_all
from seann.submodular.greedy import top
from seann.submodular.settings import Settings

RATE, RATE_DECAY, AVERAGING = 0.35, 0.5, 0.1
SMALLEST, LARGEST, SKEW = 0.02, 0.75, 1.6  # the sets' share of the features, and how much small sets are favoured
SOFTNESS = 0.55  # the width of a set's soft edge, as a share of its size
JITTER = 0.25  # noise on the scores before each set is chosen
SMOOTHING = 0.75, 0.5  # of the model's signal, in cells, at the first and the last step
TEMPERATURE = 0.5  # weights are exp(TEMPERATURE * standardised score)
TRUST = 0, 0.15, 1  # where probing only guesses: the shares of its correction that are tried
_GOLDEN = (5**0.5 - 1) / 2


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

    def init_ensemble(self, budget: Annotated[Rows, Field(ge=8)] = 200) -> None:
        self.budget = budget

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        return self.model.in_groups(self._refit, 8, kwargs["inputs"], kwargs["label"], heatmaps.flatten(2))

    def _refit(self, inputs: Tensor, labels: Tensor, given: Tensor) -> Tensor:
        features, heatmaps = self.features(inputs), given.double().cpu().numpy()
        streams = [generator(seed, "probing") for seed in self.seeds(inputs)]
        probe = Probe(self.model, features, inputs, labels, streams)

        def smoothed(values: Array, cells: float) -> Array:
            return features.smooth(torch.from_numpy(values), cells).numpy()

        dsf = DSF.stack([fitted for _, fitted in fit_all(heatmaps, Settings(thresholds="paper"))])
        start = _standardised(heatmaps.mean(1)) + _standardised(attribute(dsf, heatmaps))
        scores = average = first = _standardised(smoothed(start, SMOOTHING[0]))
        steps = probe.steps_within(self.budget, len(TRUST))
        for step in range(steps):
            progress = step / steps
            share = SMALLEST + (LARGEST - SMALLEST) * ((step * _GOLDEN + 0.5) % 1) ** SKEW
            depth = _depth(scores + JITTER * _normal(streams, features.n), share)
            signals, weights = probe(_sigmoid(depth), step)
            signals = smoothed(signals, SMOOTHING[0] + (SMOOTHING[1] - SMOOTHING[0]) * progress)
            signals /= np.sqrt((signals * signals).mean(2, keepdims=True)) + 1e-30
            push = (weights[..., None] * signals).sum(0)
            # Features near the set's edge are those whose rank the response says most about.
            edge = _sigmoid(depth / 2)
            push *= 0.5 + 2 * edge * (1 - edge)
            scores = _standardised(scores + RATE * (1 - RATE_DECAY * progress) * push)
            average = average + max(AVERAGING, 1 / (step + 2)) * (scores - average)
        if probe.guesses and steps > 0:
            average = probe.best_of(np.stack([_standardised(first + trust * (average - first)) for trust in TRUST]))
        return torch.from_numpy(attribute(_weighted(dsf, average), rescale(average)[:, None])).to(given)


def _weighted(dsf: DSF, scores: Array) -> DSF:
    """`dsf` with first-layer weights from `scores` (N, n): positive, so that it stays monotone and submodular."""
    return DSF([np.exp(TEMPERATURE * scores)[..., None], *dsf.weights[1:]], dsf.biases, dsf.copies)


def _depth(scores: Array, share: float) -> Array:
    """(N, n): how far inside greedy's best set of this size each feature lies, in widths of the soft edge."""
    n = scores.shape[1]
    size = max(1.0, share * n)
    ranking = top(scores, n)  # greedy's order under `_weighted`, with no gains to compute
    depth = np.empty(ranking.shape)
    np.put_along_axis(depth, ranking, (size - 0.5 - np.arange(n)) / (SOFTNESS * size), 1)
    return depth


def _normal(streams: Sequence[np.random.Generator], n: int) -> Array:
    return np.stack([stream.standard_normal(n) for stream in streams])


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _standardised(values: Array) -> Array:
    return (values - values.mean(1, keepdims=True)) / (values.std(1, keepdims=True) + 1e-12)
