"""Which grid cell each pixel lies in, and which batch each sample."""

from collections.abc import Sequence

import numpy as np


def cell_owners(size: Sequence[int], grid: int | Sequence[int]) -> tuple[tuple[int, int], np.ndarray]:
    """The grid's shape, at most one cell a pixel, and each pixel's cell (H, W). Cells differ by a pixel at most."""
    height, width = size
    rows, across = (grid, grid) if isinstance(grid, int) else grid
    rows, across = min(rows, height), min(across, width)
    return (rows, across), (np.arange(height) * rows // height)[:, None] * across + np.arange(width) * across // width


def spans(count: int, size: int) -> list[slice]:
    """Consecutive parts of `count` samples, each of `size` but the last."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
