"""The explanation of a signal, a volume or an image of several bands."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from seann.features.tiling import Tiling
from seann.modalities.array.drawing import Slices
from seann.modalities.explanation import Explanation


@dataclass(kw_only=True, eq=False, repr=False)
class ArrayExplanation(Explanation):
    modality = "array"
    noun = "cells"

    sample: np.ndarray  # (C, *size), as the model got it
    separate_channels: bool

    @property
    def tiling(self) -> Tiling:
        return Tiling(self.sample.shape, self.by_feature.shape[self.separate_channels :], self.separate_channels)

    @property
    def _densities(self) -> np.ndarray:
        return self.by_feature.ravel() / self.tiling.relative_sizes

    @property
    def values(self) -> np.ndarray:
        """(*size) or, where channels are separate, (C, *size): each place has its cell's value."""
        planes = self._densities[self.tiling.owner].astype(np.float32)
        return planes if self.separate_channels else planes[0]

    def draw(self, figure: Figure) -> None:
        scale = PowerNorm(0.5, 0, max(float(self.values.max()), 1e-30), clip=True)
        shades = self._lanes(figure, scale) if self.sample.ndim == 2 else self._slices(figure, scale)
        figure.colorbar(shades, ax=figure.axes, label=self.units, aspect=30)
        self.caption(figure)

    def _lanes(self, figure: Figure, scale: PowerNorm) -> AxesImage:
        channels, length = self.sample.shape
        figure.set_size_inches(9, 1.8 + 0.7 * min(channels, 24))
        values = np.broadcast_to(self.values, self.sample.shape)
        shown = np.sort(np.argsort(-values.sum(1), kind="stable")[:24])  # the channels that matter most
        for axes, channel in zip(figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0], shown, strict=True):
            axes.plot(self.sample[channel], color="#0b3c5d", linewidth=1)
            place = (-0.5, length - 0.5, *axes.get_ylim())
            shades = axes.imshow(values[channel, None], "Oranges", scale, aspect="auto", extent=place, alpha=0.8)
            axes.set_ylabel(f"channel {channel}" * (channels > 1), size=8)
        return shades

    def _slices(self, figure: Figure, scale: PowerNorm) -> AxesImage:
        drawing, axes = Slices(self.tiling), figure.add_subplot()
        figure.set_size_inches(8, 7)
        cells = np.append(self._densities, np.nan)
        axes.imshow(drawing.picture(self.sample).mean(2), "gray")
        axes.set_axis_off()
        return axes.imshow(cells[drawing.owner], "inferno", scale, alpha=0.7)
