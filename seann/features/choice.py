"""The feature space for tensors that are given in memory."""

from collections.abc import Sequence

from torch import Tensor

from seann.basics.errors import InputError
from seann.features.columns import Columns
from seann.features.grid import Grid
from seann.features.tiling import Tiling
from seann.features.values import ValueSpace


def space_for(
    inputs: Tensor,
    grid: int | Sequence[int] | None = None,
    columns: Sequence[int] | None = None,
    limits: Tensor | None = None,
    separate_channels: bool | None = None,
) -> ValueSpace:
    """By the number of axes. `columns` is for a table, and `grid` and `separate_channels` are for the rest."""
    if inputs.ndim == 2:
        return Columns(inputs.shape[1], columns, limits)
    if inputs.ndim > 5:
        raise InputError(
            "inputs must be a table (N, D), signals (N, C, L), images (N, C, H, W) or volumes (N, C, D, H, W), "
            f"not {tuple(inputs.shape)}"
        )
    return Grid(Tiling.of(inputs.shape[1:], grid, separate_channels), limits)
