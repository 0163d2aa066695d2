"""What images and arrays share: features on a grid, and their default methods."""

import json
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from seann.config.heatmaps import GRADIENT_HEATMAPS, ensembles_of
from seann.features.tiling import Tiling

METHODS = {
    "explainers": {**GRADIENT_HEATMAPS, "random": {"class": "Random"}},
    "ensembles": ensembles_of(GRADIENT_HEATMAPS),
}
METRICS = {
    "deletion": {},
    "insertion": {},
    "deletion_blur": {"metric": "deletion", "params": {"fill": "blur"}},  # which probing never sees
    "sparseness": {},
}


def layout_of(tiling: Tiling, limits: np.ndarray) -> dict[str, Any]:
    return {
        "tiling": json.dumps(astuple(tiling)),
        "grid": tiling.shape,
        "owner": tiling.owner if tiling.separate_channels else tiling.owner[0],
        "sizes": tiling.relative_sizes,
        "limits": limits,
    }


def tiling_of(layout: Mapping[str, Any]) -> Tiling:
    input_shape, cells, separate_channels = json.loads(str(layout["tiling"]))
    return Tiling(tuple(input_shape), tuple(cells), separate_channels)
