"""The features of an image, a signal or a volume: cells along any number of axes."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.features.blurring import blur
from seann.features.space import LACKS, FeatureSpace, Fill
from seann.features.tiling import Tiling
from seann.features.values import ValueSpace

_FEW = 49


class Grid(ValueSpace):
    signed = False  # the paper's heatmaps are magnitudes

    def __init__(self, tiling: Tiling, limits: Tensor | None = None) -> None:
        self.tiling, self.limits = tiling, limits
        self.input_shape, self.shape, self.size = tiling.input_shape, tiling.shape, tiling.input_shape[1:]
        is_image = len(self.size) == 2 and not tiling.separate_channels
        self.lacks = {} if is_image else {"images": LACKS["images"]}
        self.chunk = 32 if math.prod(self.input_shape) < 5000 else 8

    @property
    def owner(self) -> Tensor:
        """Each value's feature: (C or 1, *size)."""
        return torch.from_numpy(self.tiling.owner)

    def spread(self, values: Tensor) -> Tensor:
        if self.n != self.owner.numel():
            values = values.index_select(-1, self.owner.flatten().to(values.device))
        return values.unflatten(-1, self.owner.shape)

    def total(self, values: Tensor) -> Tensor:
        """Also of one plane for all channels, (N, 1, *size)."""
        values = values.double()
        flat = (values.expand(-1, *self.owner.shape) if self.tiling.separate_channels else values.sum(1)).flatten(1)
        if self.n == self.owner.numel():
            return flat
        return flat.new_zeros(len(flat), self.n).index_add_(1, self.owner.flatten().to(flat.device), flat)

    def sizes(self, like: Tensor) -> Tensor:
        """(n,) float64: the places in each cell."""
        return torch.from_numpy(self.tiling.sizes).to(like.device, torch.float64)

    def pool(self, maps: Tensor) -> Tensor:
        """A cell is removed whole, so it gets its values' sum. That is divided by the mean cell's size."""
        shape, plane = maps.shape[1:], (1, *self.size)
        if shape not in {(self.n,), self.shape, (1, *self.shape)}:
            for known in (self.input_shape, plane):
                if shape in {known, (math.prod(known),)} or (known is plane and shape == self.size):
                    return (self.total(maps.reshape(-1, *known)) / self.tiling.sizes.mean()).float()
        return super().pool(maps)

    def density(self, maps: Tensor) -> Tensor:
        """(N, n) -> each cell's value for one of its places."""
        return maps / maps.new_tensor(self.tiling.relative_sizes)

    def lay(self, maps: Tensor) -> Tensor:
        """By density, or larger cells would stand out. A sample's largest magnitude stays as it was."""
        density = self.density(maps)
        factor = maps.abs().amax(1, keepdim=True) / density.abs().amax(1, keepdim=True)
        return self.spread(density * factor.where(density.any(1, keepdim=True), 1))

    def planes(self, inputs: Tensor) -> Tensor:
        """The inputs with one plane for each plane of cells: each channel, or their mean."""
        return inputs if self.tiling.separate_channels else inputs.mean(1, keepdim=True)

    def masks(self, given: Tensor) -> Tensor:
        """(N, *size) or, where channels are separate and have masks of their own, (N, C, *size)."""
        if given.shape[1:] not in {self.size, (1, *self.size), self.input_shape}:
            raise InputError(f"masks have shape {tuple(given.shape)}; expected {(len(given), *self.size)}")
        planes = given.unflatten(0, (len(given), 1)) if given.shape[1:] == self.size else given
        return planes > 0 if self.tiling.separate_channels and planes.shape[1] > 1 else (planes > 0).any(1)

    def inside(self, masks: Tensor) -> Tensor:
        """(N, n) float64: the places of each cell that lie inside `masks`."""
        return self.total(masks.reshape(len(masks), -1, *self.size))

    def fill(self, inputs: Tensor, kind: Fill, seeds: Sequence[int]) -> Tensor | None:
        if kind != "blur":
            return super().fill(inputs, kind, seeds)
        # 5% of the shortest side. Less than one place would remove nothing, so then 5% of the longest.
        width = 0.05 * min(self.size) if min(self.size) >= 20 else max(1, 0.05 * max(self.size))
        return blur(inputs, width, len(self.size))

    def random_fill(self, inputs: Tensor, streams: Sequence[np.random.Generator], flat: bool) -> Tensor:
        """Noise or one flat level, within each channel's range."""
        shape = (1,) * len(self.input_shape) if flat else self.input_shape
        draws = torch.from_numpy(np.stack([stream.random(shape, np.float32) for stream in streams])).to(inputs)
        places = tuple(range(2, inputs.ndim))
        low, high = inputs.amin(places, keepdim=True), inputs.amax(places, keepdim=True)
        return (low + (high - low) * draws).expand_as(inputs)

    def smooth(self, values: Tensor, width: float) -> Tensor:
        return blur(values.unflatten(-1, self.shape), width, len(self.size)).flatten(-len(self.shape))

    def window(self, side: int | None = None) -> tuple[int, ...]:
        """Within one channel. By default it covers about a 49th of the cells, as a seventh of an image's side does."""
        usual = max(1, int(min(self.tiling.cells) / _FEW ** (1 / len(self.size))))
        return (1,) * self.tiling.separate_channels + (side or usual,) * len(self.size)

    def coarser(self, count: int | None) -> Grid:
        return Grid(Tiling.of(self.input_shape, count, self.tiling.separate_channels, _FEW), self.limits)

    def refined(self, values: Tensor, coarse: FeatureSpace) -> Tensor:
        """Each cell gets the mean of the values that lie over it."""
        return (self.total(coarse.as_a(Grid).spread(values)) / self.sizes(values)).float()

    def require_layout(self, convolved: Sequence[tuple[int, ...]]) -> None:
        """Go by what the first convolution gets or, without one, by the shape."""
        first, *middle, last = self.input_shape
        if alike := [shape for shape in convolved if len(shape) == len(self.input_shape)]:
            channels_last = alike[0][0] == last != first
        elif middle:
            sides = (first, *middle)
            channels_last = last in (1, 3, 4) and max(4, max(sides) / 2 - 1) < min(sides)
        else:
            channels_last = first > max(32, 4 * last)
        if channels_last:
            raise InputError(
                f"inputs of shape {self.input_shape} seem to have their channels last, and we take them first. Give "
                "`inputs.movedim(-1, 1)` or `np.moveaxis(inputs, -1, 1)`, and if the model needs the other order, "
                "wrap it to move them back"
            )
