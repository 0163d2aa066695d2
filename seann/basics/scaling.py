"""The scale that heatmaps and attributions share."""

import numpy as np


def rescale(maps: np.ndarray) -> np.ndarray:
    """Scale the last axis to 0..1. A constant map becomes zero."""
    maps = np.asarray(maps, dtype=float)
    shifted = maps - maps.min(-1, keepdims=True)
    span = shifted.max(-1, keepdims=True)
    return shifted / np.where(span > 0, span, 1)
