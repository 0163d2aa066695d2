"""The explanation of a picture."""

import io
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import FuncNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from seann.features.tiling import Tiling
from seann.modalities.explanation import Explanation

_INCHES = 6  # of the picture's longer side
_MOST_PIXELS = 4200  # of that side, in a plot


@dataclass(kw_only=True, eq=False, repr=False)
class PictureExplanation(Explanation):
    modality = "image"
    noun = "cells"

    content: np.ndarray  # the bytes of the picture's file
    frame: list[float]  # left, top, right and bottom of what the model saw, in the picture's pixels
    input_size: list[int]

    @property
    def picture(self) -> Image.Image:
        """Upright, at its own size."""
        return Image.open(io.BytesIO(self.content.tobytes()), formats=["JPEG", "PNG"])

    @property
    def values(self) -> np.ndarray:
        """(H, W): the cells' values, blended between their centres. Zero where the model saw nothing."""
        return self._at(*(np.arange(side) + 0.5 for side in self.picture.size))

    def _at(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        cells: tuple[int, ...] = self.by_feature.shape
        sizes = Tiling((1, *self.input_size), cells).relative_sizes.reshape(cells)
        left, top, right, bottom = self.frame
        rows = _blending((down - top) / (bottom - top), cells[0])
        columns = _blending((across - left) / (right - left), cells[1])
        return rows @ (self.by_feature / sizes).astype(np.float32) @ columns.T

    def draw(self, figure: Figure) -> None:
        picture = self.picture.convert("RGB")
        width, height = picture.size
        picture.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
        inches = _INCHES * np.array(picture.size) / max(picture.size)
        figure.set_size_inches(max(6.4, inches[0] + 1.2), max(2.2, inches[1]) + 0.8)
        figure.set_dpi(max(110, max(picture.size) / _INCHES))
        axes, whole = figure.add_subplot(), (0, width, height, 0)
        axes.imshow(picture.point(lambda level: 0.8 * level), extent=whole)
        values = self._at(*(side * (np.arange(600) + 0.5) / 600 for side in (width, height)))
        colours, scale = _colours(values)
        shades = axes.imshow(values, colours, scale, extent=whole, interpolation="bilinear")
        left, top, right, bottom = self.frame
        if max(abs(left), abs(top), abs(width - right), abs(height - bottom)) > 0.01 * max(width, height):
            axes.add_patch(
                Rectangle((left, top), right - left, bottom - top, fill=False, color="white", linestyle="--")
            )
            axes.set_title("The model sees what lies within the dashes.", size=8, color="#555555")
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        bar = axes.inset_axes((1 + 0.15 / inches[0], 0, 0.18 / inches[0], 1), facecolor="#666666")
        figure.colorbar(shades, bar, label=self.units)
        self.caption(figure)


def _blending(places: np.ndarray, cells: int) -> np.ndarray:
    """(places, cells): the weight of each cell at each place, where the cells span 0 to 1."""
    distances = np.abs(np.clip(places * cells - 0.5, 0, cells - 1)[:, None] - np.arange(cells))
    return (np.maximum(1 - distances, 0) * ((places >= 0) & (places <= 1))[:, None]).astype(np.float32)


def _colours(values: np.ndarray) -> tuple[ListedColormap, FuncNorm]:
    """Clear at zero, so that the picture shows where nothing matters. The scale is a root, so that weak parts show."""
    reach = max(float(np.abs(np.nan_to_num(values)).max()), 1e-30)
    is_signed = values.min() < -0.02 * reach
    levels = np.linspace(-1 if is_signed else 0, 1, 256)
    colours = colormaps["coolwarm"]((1 + levels) / 2) if is_signed else colormaps["inferno"](0.3 + 0.7 * levels)
    colours[:, 3] = 0.62 * np.clip(1.5 * np.abs(levels) - 0.1, 0, 1)
    root = (lambda value: np.sign(value) * np.abs(value) ** 0.5, lambda value: value * np.abs(value))
    return ListedColormap(colours), FuncNorm(root, -reach * is_signed, reach)
