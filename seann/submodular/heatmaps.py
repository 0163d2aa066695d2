"""Heatmaps as the solver takes them: ordered for ties, and thresholded."""

import numpy as np
from numpy.typing import NDArray

from seann.submodular.dsf import Array, Indices
from seann.submodular.greedy import top


def priority(heatmaps: Array) -> Indices:
    """(B, M, n) -> the features (B, n) in the order that wins ties: higher mean heatmap, then lower index."""
    return np.argsort(-heatmaps.mean(1), axis=1, kind="stable")


def bit_vectors(heatmaps: Array, sizes: Indices) -> NDArray[np.bool_]:
    """(B, M, n) -> (B, M, K, n): each heatmap's top k features, for each k of the rising `sizes`."""
    batch, count, n = heatmaps.shape
    order = priority(heatmaps)[:, None]
    best = top(np.take_along_axis(heatmaps, order, 2).reshape(-1, n), sizes[-1])
    places = np.full(heatmaps.shape, n)
    features = np.take_along_axis(order, best.reshape(batch, count, sizes[-1]), 2)
    np.put_along_axis(places, features, np.arange(sizes[-1]), 2)
    return places[:, :, None] < sizes[:, None]
