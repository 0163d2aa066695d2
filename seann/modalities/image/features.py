"""A picture's features: the cells of a grid."""

from collections.abc import Mapping
from typing import Any

import torch

from seann.features.grid import Grid
from seann.modalities.tiled import tiling_of


def features_of(layout: Mapping[str, Any], device: torch.device) -> Grid:
    return Grid(tiling_of(layout), torch.from_numpy(layout["limits"]).to(device))
