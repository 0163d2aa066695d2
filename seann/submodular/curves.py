"""Fit a DSF to what a model loses as features are removed in a given order."""

import numpy as np
lazy from scipy.optimize import nnls

from seann.basics.scaling import rescale
from seann.submodular.dsf import DSF, Array, Indices

_FLOOR = 1e-3  # the share of the largest loss that all features split, so that the gains keep their order to the end


def fitted_to_curves(scores: Array, sizes: Indices, losses: Array) -> DSF:
    """`losses` (B, K) are those without the best of `scores` (B, n), for K rising `sizes` that end at n.

    The DSF is f(S) = sum over k of a_k min(1, w(S) / w(the best sizes[k])), with weights w that rise with the scores.
    It is the closest concave curve, by least squares. A loss that is NaN is passed over.
    """
    weights = 1 + rescale(scores)
    weights /= weights.sum(1, keepdims=True)
    knots = np.cumsum(-np.sort(-weights, axis=1), axis=1)[:, sizes - 1]
    heights = np.zeros(losses.shape)
    for own_heights, own_knots, own_losses in zip(heights, knots, losses, strict=True):
        known = np.isfinite(own_losses)
        if known.any():
            own_heights[:] = nnls(np.minimum(own_knots[known, None] / own_knots, 1), own_losses[known])[0]
    heights[:, -1] += _FLOOR * np.maximum(heights.sum(1), _FLOOR)
    layers = [weights[..., None], 1 / knots[:, None], heights[..., None]]
    return DSF(layers, [np.zeros_like(layer[:, :1]) for layer in layers], (1, 1, 1), "cap")
