"""Signals as lines over their maps; volumes as slices, and separate bands side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from PIL import Image, ImageDraw

from seann.basics.scaling import rescale
from seann.features.tiling import Tiling
from seann.modalities.drawing import Gallery, short
from seann.modalities.overlays import Overlays, data_url, sheet
from seann.modalities.tiled import tiling_of


def drawing_of(layout: Mapping[str, Any]) -> Overlays:
    tiling = tiling_of(layout)
    return Lines(tiling) if len(tiling.cells) == 1 else Slices(tiling)


class Slices(Overlays):
    def __init__(self, tiling: Tiling) -> None:
        super().__init__(tiling)
        if self.is_sheet:
            planes = ["channel"] * tiling.separate_channels + ["layer of cells"] * (len(tiling.cells) == 3)
            self.legend = f"Each {' and '.join(planes)} has one picture, from the top left. {self.legend}"

    def _shown(self, values: np.ndarray) -> np.ndarray:
        """(planes, *size) with, for a volume, only the middle slice of each layer of cells."""
        if len(self.tiling.cells) == 2:
            return values
        layers = self.tiling.cells[0]
        return values[:, ((np.arange(layers) + 0.5) * values.shape[1] / layers).astype(int)]

    def picture(self, raw: np.ndarray) -> np.ndarray:
        """Each channel is scaled to its own range. Three that share their cells are red, green and blue."""
        scaled = self._shown(rescale(raw.reshape(len(raw), -1)).reshape(raw.shape))
        if self.tiling.separate_channels:
            bands = [scaled] * 3
        else:
            bands = list(scaled) if len(scaled) == 3 else [scaled.mean(0)] * 3
        return np.round(255 * np.stack([self.arranged(band, 1) for band in bands], -1)).astype(np.uint8)

    @property
    def owner(self) -> np.ndarray:
        return self.arranged(self._shown(self.tiling.owner), -1)


class Lines(Overlays):
    """One lane a channel, from the top. Each line is scaled to its own range."""

    legend = f"Each channel is a line, from the top, over its map. {Overlays.legend}"

    def arranged(self, values: np.ndarray, blank: int) -> np.ndarray:
        return sheet(values.reshape(-1, 1, values.shape[-1]), blank, across=1)

    def _lines(self, raw: np.ndarray) -> np.ndarray:
        """(C, points, 2): across from 0 to 1, and down from 0 to C. A long signal keeps each stretch's extremes."""
        scaled, length = rescale(raw), raw.shape[1]
        places = (np.arange(length) + 0.5) / length
        if length > 1000:
            starts = np.arange(500) * length // 500
            extremes = np.minimum.reduceat(scaled, starts, 1), np.maximum.reduceat(scaled, starts, 1)
            scaled, places = np.stack(extremes, 2).reshape(len(raw), -1), (np.arange(1000) // 2 + 0.5) / 500
        depths = np.arange(len(raw))[:, None] + 0.9 - 0.8 * scaled
        return np.stack(np.broadcast_arrays(places, depths), 2)

    def layout(self) -> dict[str, Any]:
        return {"shape": self.coarse.cells, "panes": (1, 1), "wide": True, "pictures_on_top": True}

    def sample(self, raw: np.ndarray) -> dict[str, Any]:
        lane = max(8, min(140, 300 // len(raw)))
        picture = Image.new("LA", (500, lane * len(raw)))
        pen = ImageDraw.Draw(picture)
        for shade, width in ((0, 4), (255, 2)):  # a dark edge, so that a line shows on any colour
            for line in self._lines(raw):
                pen.line((line * (500, lane)).ravel().tolist(), (shade, 255), width)
        return {"picture": data_url(picture, "png"), "size": picture.size}

    def figure(self, gallery: Gallery) -> Figure:
        count, channels = gallery.raw.shape[:2]
        gap, height = 0.12 * channels, min(2.4, 0.5 + 0.16 * channels)
        figure = Figure((1.3 + 1.9 * len(gallery.maps), 0.5 + height * count), layout="constrained")
        axes = figure.add_subplot()  # one for all: an axes for each tile takes seconds to lay out
        lefts, tops = 1.06 * np.arange(len(gallery.maps)), (channels + gap) * np.arange(count)
        edged = [withStroke(linewidth=1.6, foreground="black")]
        for left, maps in zip(lefts, gallery.maps.values(), strict=True):
            for top, raw, levels in zip(tops, gallery.raw, self.levels(maps), strict=True):
                place = (left, left + 1, top + channels, top)
                axes.imshow(levels[self.cells], gallery.colormap, vmin=0, vmax=1, extent=place, interpolation="nearest")
                lines = list(self._lines(raw) + np.array([left, top]))
                axes.add_collection(LineCollection(lines, colors="white", linewidths=0.7, path_effects=edged))
        axes.set(xlim=(0, lefts[-1] + 1), ylim=(tops[-1] + channels, 0), aspect="auto", frame_on=False)
        axes.set_xticks(lefts + 0.5, [short(method, 22) for method in gallery.maps], size=8)
        axes.set_yticks(tops + channels / 2, [short(caption, 18) for caption in gallery.captions], size=8)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        return figure
