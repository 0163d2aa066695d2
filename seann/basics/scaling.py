"""The scale that heatmaps and attributions share."""

from collections.abc import Sequence

import numpy as np


def rescale(maps: np.ndarray) -> np.ndarray:
    """Scale the last axis to 0..1. A constant map becomes zero."""
    maps = np.asarray(maps, dtype=float)
    shifted = maps - maps.min(-1, keepdims=True)
    span = shifted.max(-1, keepdims=True)
    return shifted / np.where(span > 0, span, 1)


def with_signs(magnitudes: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """An ensemble's map (N, n), negative where its input maps (N, M, n), each at a like scale, are so on average."""
    scaled = sources / np.maximum(np.abs(sources).max(2, keepdims=True), 1e-30)
    return np.where(scaled.sum(1) < 0, -magnitudes, magnitudes)


def stretched(curves: Sequence[np.ndarray]) -> np.ndarray:
    """A sample with few features has a curve of few points. It is stretched to the longest."""
    shares = np.linspace(0, 1, max(map(len, curves)))
    stretched = [c if len(c) == len(shares) else np.interp(shares, np.linspace(0, 1, len(c)), c) for c in curves]
    return np.array(stretched, np.float32)
