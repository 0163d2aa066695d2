"""Which part of a picture a model's preprocessing shows it."""

import numpy as np
from PIL import Image

from seann.basics.errors import InputError
from seann.modalities.image.folders import Box
from seann.models.libraries import Preprocess


def frame_of(preprocess: Preprocess, size: tuple[int, int]) -> Box:
    """Where the input's edges lie in a picture of this size: inside it after a crop, and outside after padding.

    Each library has its own rules, and a user's function has any. So it is given ramps whose brightness is their place.
    """

    def seen(levels: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(np.round(255 * levels).astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
        return preprocess(picture.convert("RGB"))[0].double().numpy()

    across, down = ((np.arange(side) + 0.5) / side for side in size)
    black, white = seen(np.zeros((1, 1))), seen(np.ones((1, 1)))
    span = np.where(np.abs(white - black) > 0.99 * np.abs(white - black).max(), white - black, np.nan)  # NaN in padding
    left, right = _ends((seen(across[None]) - black) / span, size[0])
    top, bottom = _ends(((seen(down[:, None]) - black) / span).T, size[1])
    return left, top, right, bottom


def _ends(places: np.ndarray, side: int) -> tuple[float, float]:
    """From each input pixel's place along one axis of the picture, from 0 to 1: where the input's two edges lie."""
    known = np.isfinite(places)
    centres = np.broadcast_to((np.arange(places.shape[1]) + 0.5) / places.shape[1], places.shape)[known]
    if len(np.unique(centres)) > 1:
        slope, start = np.polyfit(centres, places[known], 1)
        if np.abs(start + slope * centres - places[known]).mean() < 0.01 + 0.5 / side:
            return float(start * side), float((start + slope) * side)
    raise InputError(
        "preprocess: it does more than scale, crop and pad a picture and standardise it by fixed numbers, "
        "so a map can't be laid over the picture. Give preprocessed tensors"
    )
