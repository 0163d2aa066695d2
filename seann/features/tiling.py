"""Which cell each value of an image, a signal or a volume lies in. It needs no torch, so that reports can ask too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seann.basics.errors import InputError
from seann.config.limits import MOST_FEATURES

USUAL_FEATURES = 784


@dataclass(frozen=True)
class Tiling:
    input_shape: tuple[int, ...]  # (C, *size)
    cells: tuple[int, ...]  # along each axis of the size. Neighbours differ by one place at most
    separate_channels: bool = False  # each channel has cells of its own

    @classmethod
    def of(
        cls,
        input_shape: Sequence[int],
        grid: int | Sequence[int] | None = None,
        separate_channels: bool | None = None,
        about: int = USUAL_FEATURES,
    ) -> Tiling:
        """`grid` cells along each axis, at most one a place. Without it, there are `about` so many features in all.

        A signal's channels are separate unless that is turned off, and an image's or a volume's if it is turned on.
        """
        channels, *size = input_shape
        separate = channels > 1 and (len(size) == 1 if separate_channels is None else separate_channels)
        if grid is None:
            grid = _usual_cells(size, about / (channels if separate else 1))
        wanted = [grid] * len(size) if isinstance(grid, int) else grid
        if len(wanted) != len(size):
            raise InputError(f"grid: {list(wanted)} doesn't have one number for each axis of {tuple(size)}")
        tiling = cls(tuple(input_shape), tuple(map(min, wanted, size, strict=True)), separate)
        if (count := math.prod(tiling.shape)) > MOST_FEATURES:
            raise InputError(f"grid: {count:,} cells is past the limit of {MOST_FEATURES:,}")
        return tiling

    @property
    def shape(self) -> tuple[int, ...]:
        """How the features are laid out."""
        return (self.input_shape[0], *self.cells) if self.separate_channels else self.cells

    @cached_property
    def owner(self) -> np.ndarray:
        """Each value's feature: (C, *size) or, where a cell holds all its channels, (1, *size)."""
        planes = self.input_shape[0] if self.separate_channels else 1
        sides, counts = (planes, *self.input_shape[1:]), (planes, *self.cells)
        along = [np.arange(side) * count // side for side, count in zip(sides, counts, strict=True)]
        return np.arange(math.prod(counts)).reshape(counts)[np.ix_(*along)]

    @cached_property
    def sizes(self) -> np.ndarray:
        """(n,): the places in each cell."""
        return np.bincount(self.owner.ravel())

    @property
    def relative_sizes(self) -> np.ndarray:
        """(n,): all 1, where the grid divides the input."""
        return self.sizes / self.sizes.mean()


def _usual_cells(size: Sequence[int], count: float) -> list[int]:
    """About `count` cells, equally many along each axis. What a thin volume can't use goes to its other axes."""
    if len(size) == 1:  # of one length, as nearly as can be
        return [max(1, round(size[0] / max(1, round(size[0] / count))))]
    if len(size) == 2:
        return [max(1, round(count**0.5))] * 2
    cells = {}
    for done, axis in enumerate(np.argsort(size, kind="stable").tolist()):
        cells[axis] = min(size[axis], max(1, round(count ** (1 / (len(size) - done)))))
        count /= cells[axis]
    return [cells[axis] for axis in range(len(size))]
