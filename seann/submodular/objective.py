"""SEA-NN's two-part hinge loss and its gradient."""

import numpy as np
from numpy.typing import NDArray

from seann.submodular.dsf import DSF, Array, Indices
from seann.submodular.greedy import greedy, greedy_in_blocks
from seann.submodular.settings import Settings


class Objective:
    """The loss for heatmaps (B, M, n) and their nested bit-vectors (B, M, K, n).

    Each nest of K sets is held as a chain of features whose prefixes they are, as greedy's sets are too.
    A set then costs its size, not n.
    """

    def __init__(self, heatmaps: Array, bits: NDArray[np.bool_], settings: Settings) -> None:
        self.settings = settings
        self.sizes: Indices = bits[0, 0].sum(1)
        longest = self.sizes[-1]
        outside = (~bits).sum(2, dtype=np.uint16)
        self.chains = np.argsort(outside, axis=2, kind="stable")[..., :longest]
        self.prefixes = (np.arange(longest) < self.sizes[:, None]).astype(float)  # (K, longest)
        self.vectors = np.concatenate([np.ones_like(heatmaps[:, :1]), heatmaps], axis=1)
        self.least_rise = np.full(len(heatmaps), np.inf)  # of greedy's largest set, over all calls

    def __call__(self, dsf: DSF) -> tuple[Array, list[Array]]:
        """The loss (B,) and the gradients of `dsf.parameters`, with greedy's sets held fixed."""
        first = dsf.weights[0]
        batch, n, units = first.shape
        nests, count = self.vectors.shape[1], len(self.sizes)
        spans_all = self.settings.thresholds is None
        ranking, gains = greedy_in_blocks(dsf, self.sizes) if spans_all else greedy(dsf, self.sizes[-1])
        np.minimum(self.least_rise, gains.sum(1), out=self.least_rise)
        chains = np.concatenate([ranking[:, None], self.chains], axis=1) + n * np.arange(batch)[:, None, None]
        taken = (gains > 0)[..., None]  # greedy stops early when no gain is positive

        members = first.reshape(-1, units)[chains]
        members[:, 0] *= taken
        set_sums = (self.prefixes @ members).reshape(batch, -1, units)
        layers = dsf.activations(np.concatenate([self.vectors @ first, set_sums], axis=1))
        values = layers[-1][..., 0]

        map_loss, map_slopes = _hinge(values[:, :nests, None], 0, self.settings.lambda_maps)
        set_values = values[:, nests:].reshape(batch, nests, count)
        set_loss, set_slopes = _hinge(set_values, self.settings.margin, self.settings.lambda_sets)

        delta, upper = dsf.backward(layers, np.concatenate([map_slopes, set_slopes], axis=1))
        gradient = self.vectors.swapaxes(1, 2) @ delta[:, :nests]
        shares = self.prefixes.T @ delta[:, nests:].reshape(batch, nests, count, units)
        shares[:, 0] *= taken
        for nest in range(nests):
            gradient.reshape(-1, units)[chains[:, nest]] += shares[:, nest]
        return map_loss + set_loss, [gradient, *upper]


def _hinge(values: Array, margin: float, weight: float) -> tuple[Array, Array]:
    """How far `values[:, 0]` (B, K) exceeds each of `values[:, 1:]`: the loss (B,) and its flattened slopes."""
    excess = margin + (values[:, :1] - values[:, 1:])
    active = (excess > 0) * float(weight)
    slopes: Array = np.concatenate([active.sum(1, keepdims=True), -active], axis=1)
    return (excess * active).sum((1, 2)), slopes.reshape(len(values), -1)
