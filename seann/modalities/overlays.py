"""Maps as colours over a picture. An input with several slices or separate channels becomes a sheet of pictures."""

import base64
import io
import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from seann.features.tiling import Tiling
from seann.modalities.drawing import Drawing, Gallery, short

_MOST_MARKS = 56 * 56


def data_url(picture: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def sheet(planes: np.ndarray, blank: int = 0, across: int | None = None) -> np.ndarray:
    """(planes, h, w, ...) -> (H, W, ...): side by side in rows, from the top left."""
    across = across or math.ceil(len(planes) ** 0.5)
    filler = np.full((-len(planes) % across, *planes.shape[1:]), blank, planes.dtype)
    rows = np.concatenate([planes, filler]).reshape(-1, across, *planes.shape[1:])
    return rows.swapaxes(1, 2).reshape(-1, across * planes.shape[2], *planes.shape[3:])


class Overlays(Drawing):
    legend = "Brightness is the square root of a map's positive part, with the top 1.5% of cells at full brightness."
    noun = "cells"

    def __init__(self, tiling: Tiling) -> None:
        self.tiling = tiling
        features = np.arange(math.prod(tiling.shape))
        self.cells = self.arranged(features.reshape(tiling.shape), -1)  # the feature of each cell of the sheet
        rows, columns = self.cells.shape
        self.panes = (rows // tiling.cells[-2], columns // tiling.cells[-1]) if len(tiling.cells) > 1 else (rows, 1)
        shrink = max(1, rows * columns / _MOST_MARKS) ** 0.5
        self.coarse = Tiling.of((1, rows, columns), [math.ceil(rows / shrink), math.ceil(columns / shrink)])
        self.marks = math.prod(self.coarse.cells)
        self.is_sheet = len(tiling.shape) > 2

    def arranged(self, values: np.ndarray, blank: int) -> np.ndarray:
        """Any planes of (h, w) values, as one sheet."""
        return sheet(values.reshape(-1, *values.shape[-2:]), blank)

    def picture(self, raw: np.ndarray) -> np.ndarray:
        """A sample's bytes (C, H, W) -> (H, W, 3), on the sheet that its cells make."""
        if self.tiling.separate_channels:
            raw = self.arranged(raw, 255)[None]
        return np.broadcast_to(raw.transpose(1, 2, 0), (*raw.shape[1:], 3))

    @property
    def owner(self) -> np.ndarray:
        """The feature under each pixel of `picture`, or -1."""
        return self.arranged(self.tiling.owner, -1)

    def levels(self, maps: np.ndarray) -> np.ndarray:
        """The root of the positive part, capped so that a few peaks don't hide the rest."""
        positive = self._evened(np.maximum(maps, 0))
        cap = np.quantile(positive, 0.985, axis=1, keepdims=True)
        cap = np.where(cap > 0, cap, positive.max(1, keepdims=True))
        return np.sqrt(np.minimum(positive / np.maximum(cap, 1e-30), 1))

    def _evened(self, maps: np.ndarray) -> np.ndarray:
        """Uneven cells would show as a plaid. So divide by their sizes, as far as a map's median grows with them."""
        sizes = self.tiling.relative_sizes
        if sizes.min() == sizes.max():
            return maps
        large, small = (np.median(maps[:, side], axis=1, keepdims=True) + 1e-30 for side in (sizes > 1, sizes <= 1))
        growth = np.log(large / small) / np.log(np.median(sizes[sizes > 1]) / np.median(sizes[sizes <= 1]))
        return maps / sizes ** growth.clip(0, 1)

    def as_marks(self, values: np.ndarray) -> np.ndarray:
        cells, marks = _with_blank(values)[:, self.cells.ravel()], self.coarse.owner.ravel()
        order = np.argsort(marks, kind="stable")
        return np.maximum.reduceat(cells[:, order], np.searchsorted(marks[order], np.arange(self.marks)), axis=1)

    def layout(self) -> dict[str, Any]:
        return {"shape": self.coarse.cells, "panes": self.panes, "wide": self.is_sheet}

    def sample(self, raw: np.ndarray) -> dict[str, Any]:
        picture = Image.fromarray(np.ascontiguousarray(self.picture(raw)))
        picture.thumbnail((400, 400) if self.is_sheet else (224, 224))
        kind = "png" if picture.width * picture.height < 4000 else "jpeg"
        return {"picture": data_url(picture, kind), "size": picture.size}

    def typical(self, raw: np.ndarray) -> dict[str, Any]:
        return self.sample(raw.mean(0).astype(raw.dtype))

    def summary(self, raw: np.ndarray, maps: np.ndarray) -> str:
        """Each map counts the same, whatever its scale."""
        mean = np.square(self.levels(maps)).mean(0, keepdims=True)
        return self.packed(mean / max(mean.max(), 1e-30))[0]

    def figure(self, gallery: Gallery) -> Figure:
        pictures, owner = np.stack([self.picture(sample) for sample in gallery.raw]) / 255, self.owner
        step = max(1, max(owner.shape) // 400)
        pictures, owner = pictures[:, ::step, ::step], owner[::step, ::step]
        grey, colours = pictures.mean(3, keepdims=True), colormaps[gallery.colormap]
        shades = (_with_blank(self.levels(maps))[:, owner] for maps in gallery.maps.values())
        overlays = (0.25 * grey + 0.75 * colours(shade)[..., :3] for shade in shades)
        tiles = [pictures, *(np.where(owner[..., None] < 0, 1, overlay) for overlay in overlays)]
        # One mosaic: an axes for each tile takes seconds to lay out.
        gap = max(1, pictures.shape[1] // 28)
        padded = np.pad(np.stack(tiles, 2), [(0, 0), (gap, gap), (0, 0), (gap, gap), (0, 0)], constant_values=1)
        down, height, across, width, _ = padded.shape
        inches = 1.8 if self.is_sheet else 1.05
        figure = Figure((1.3 + inches * across, 0.6 + inches * down * min(3, height / width)), layout="constrained")
        axes = figure.add_subplot()
        axes.imshow(padded.reshape(down * height, across * width, 3).clip(0, 1), interpolation="nearest")
        for draw, count, panes, size, length in (
            (axes.hlines, down, self.panes[0], height, across * width),
            (axes.vlines, across, self.panes[1], width, down * height),
        ):
            borders = size * np.arange(count)[:, None] + gap + (size - 2 * gap) * np.arange(1, panes) / panes
            draw(borders.ravel() - 0.5, -0.5, length - 0.5, colors="white", linewidths=0.8)
        axes.set_xticks((np.arange(across) + 0.5) * width, ["input", *(short(m, 15) for m in gallery.maps)], size=8)
        axes.set_yticks((np.arange(down) + 0.5) * height, [short(caption, 18) for caption in gallery.captions], size=8)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_frame_on(False)
        return figure


def _with_blank(values: np.ndarray) -> np.ndarray:
    """With a last feature of zero, for the index -1."""
    return np.pad(values, [(0, 0), (0, 1)])
