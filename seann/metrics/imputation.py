"""ROAD's linear imputation (Rong et al., 2022): each missing pixel is the weighted mean of its neighbours."""

import numpy as np
from scipy.linalg.lapack import dpbsv

from seann.basics.compiling import compiled


def impute(image: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A copy of `image` (C, H, W) with the pixels `missing` (H, W) solved for; its mean colour if all are."""
    filled = image.copy()
    if missing.all():
        filled[:] = image.mean((1, 2), keepdims=True)
    elif missing.any():
        band, known = _system(image, missing)
        filled[:, missing] = dpbsv(band.T, known.T, lower=1, overwrite_ab=1, overwrite_b=1)[1].T
    return filled


@compiled()
def _system(image: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower band (unknowns, width) of the positive definite system, and its right sides (C, unknowns)."""
    channels, height, width = image.shape
    number = np.cumsum(missing.ravel()).reshape(height, width) - 1
    reach = 1
    for y in range(height - 1):
        for x in range(width):
            if missing[y, x]:
                reach = max(reach, number[y + 1, min(x + 1, width - 1)] - number[y, x])
    band, known = np.zeros((number[-1, -1] + 1, reach + 1)), np.zeros((channels, number[-1, -1] + 1))
    for y in range(height):
        for x in range(width):
            if not missing[y, x]:
                continue
            row = number[y, x]
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    if v == y and u == x:
                        continue
                    weight = 1 / 6 if v == y or u == x else 1 / 12
                    band[row, 0] += weight
                    if not missing[v, u]:
                        for channel in range(channels):
                            known[channel, row] += weight * image[channel, v, u]
                    elif number[v, u] > row:
                        band[row, number[v, u] - row] = -weight
    return band, known
