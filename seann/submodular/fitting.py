"""Fit DSFs to heatmaps by projected Adagrad, and attribute with them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from seann.basics.batching import spans
from seann.basics.errors import InputError
from seann.basics.scaling import rescale
from seann.config.limits import MOST_DSF_WEIGHTS
from seann.submodular.dsf import DSF, Array
from seann.submodular.greedy import greedy, marginal_gains
from seann.submodular.heatmaps import bit_vectors, priority
from seann.submodular.objective import Objective
from seann.submodular.settings import Settings

RATE, RATE_DECAY, EPSILON = 0.01, 0.1, 1e-10
_FLAT = 1e-6  # a fit that rises less than this at any epoch has lost what it had learnt
_CACHED = 32_768  # numbers to work on at a time, so that the arrays of a step stay in the CPU's cache


def batches(count: int, n: int, settings: Settings) -> list[slice]:
    """Split `count` samples into the batches that are fitted together."""
    units = settings.widths[0] if isinstance(settings.init, tuple) else 1
    return spans(count, max(1, 2 * _CACHED // (n * units)))


def weights_in(n: int, settings: Settings) -> int:
    """Of a DSF from a random start."""
    return sum(inputs * units for inputs, units in pairwise((n, *settings.widths)))


def fit(heatmaps: Array, bits: NDArray[np.bool_], settings: Settings) -> tuple[DSF, Array]:
    """Scaled heatmaps (B, M, n) and bit-vectors (B, M, K, n) -> the DSFs and each epoch's loss (B, epochs)."""
    batch, _, n = heatmaps.shape
    weights = weights_in(n, settings)
    if isinstance(settings.init, tuple) and weights > MOST_DSF_WEIGHTS:
        raise InputError(f"`widths` gives a random start {weights:,} weights, past the limit of {MOST_DSF_WEIGHTS:,}")
    # In this order the lower index wins ties, and sums don't depend on where a feature lies in the image.
    order = priority(heatmaps)
    objective = Objective(
        np.take_along_axis(heatmaps, order[:, None], 2),
        np.stack([sample[..., features] for sample, features in zip(bits, order, strict=True)]),
        settings,
    )
    dsf = DSF.start(batch, n, settings.widths, settings.init, settings.seed).take(order)
    squares = [np.zeros_like(parameter) for parameter in dsf.parameters]
    totals = [np.zeros_like(parameter) for parameter in dsf.parameters]
    first_kept = settings.epochs // 2 if settings.average else settings.epochs - 1
    losses = np.empty((batch, settings.epochs))
    for epoch in range(settings.epochs):
        losses[:, epoch], gradients = objective(dsf)
        rate = RATE / (1 + epoch * RATE_DECAY)
        for parameter, gradient, square, total in zip(dsf.parameters, gradients, squares, totals, strict=True):
            _step(parameter.reshape(-1), gradient.reshape(-1), square.reshape(-1), rate, settings.weight_decay)
            if epoch >= first_kept:
                total += parameter
    mean = DSF.from_parameters([total / (settings.epochs - first_kept) for total in totals], dsf.copies)
    rise = np.minimum(objective.least_rise, greedy(dsf, 1).gains[:, 0])
    if np.any((rise < _FLAT) & heatmaps.any((1, 2))):
        raise InputError(
            f"the DSF became a constant function from init={settings.init}, so its gains would mean nothing. "
            "The loss is lowest there: start from larger weights, such as init=1.0"
        )
    return mean.take(np.argsort(order, axis=1)), losses


def attribute(dsf: DSF, heatmaps: Array) -> Array:
    """Marginal gains (B, n), scaled to 0..1. Zero where no heatmap tells any two features apart."""
    return rescale(marginal_gains(dsf, priority(heatmaps))) * (heatmaps.max((1, 2)) > 0)[:, None]


def fit_all(heatmaps: Array, settings: Settings) -> Iterator[tuple[slice, DSF]]:
    """Threshold and fit scaled heatmaps (N, M, n), batch by batch."""
    count, _, n = heatmaps.shape
    for rows in batches(count, n, settings):
        yield rows, fit(heatmaps[rows], bit_vectors(heatmaps[rows], settings.sizes(n)), settings)[0]


def _step(parameters: Array, gradients: Array, squares: Array, rate: float, decay: float) -> None:
    """One step of torch's Adagrad on flat arrays, in place, then the projection onto non-negative values."""
    for part in spans(parameters.size, _CACHED):
        parameter, gradient, square = parameters[part], gradients[part], squares[part]
        gradient += decay * parameter
        square += gradient * gradient
        gradient /= np.sqrt(square) + EPSILON
        parameter -= rate * gradient
        np.maximum(parameter, 0, out=parameter)
