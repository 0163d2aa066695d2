"""A picture's maps, as colours over it."""

from collections.abc import Mapping
from typing import Any

from seann.modalities.overlays import Overlays
from seann.modalities.tiled import tiling_of


def drawing_of(layout: Mapping[str, Any]) -> Overlays:
    return Overlays(tiling_of(layout))
