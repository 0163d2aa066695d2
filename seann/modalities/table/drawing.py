"""A row's maps, as a bar for each column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seann.modalities.drawing import Drawing, Gallery, Overview, short, strongest
from seann.modalities.table import plots
from seann.modalities.table.codes import Codes
from seann.modalities.table.plots import Attributed

_MOST_BARS = 12


def _lengths(maps: np.ndarray) -> np.ndarray:
    """(N, n) -> -1..1."""
    return maps / np.maximum(np.abs(maps).max(1, keepdims=True), 1e-30)


class Bars(Drawing):
    legend = "Each method's bars are scaled to its largest. A bar to the left pushes against what is explained."
    has_columns = True
    shown_from, noun = "cells", "columns"

    def __init__(self, layout: Mapping[str, Any]) -> None:
        self.names, self.codes = layout["names"], Codes.from_json(str(layout["codes"]))
        self.marks = len(self.names)

    def levels(self, maps: np.ndarray) -> np.ndarray:
        return (1 + _lengths(maps)) / 2

    def as_marks(self, values: np.ndarray) -> np.ndarray:
        return values

    def layout(self) -> dict[str, Any]:
        return {"columns": self.names.tolist(), "wide": True}

    def sample(self, raw: np.ndarray) -> dict[str, Any]:
        return {"cells": [short(plots.written(cell), 40) for cell in self.codes.shown(raw[None])[0]]}

    def summary(self, raw: np.ndarray, maps: np.ndarray) -> list[tuple[str, float]]:
        return strongest(self.names, np.abs(maps).mean(0))

    def overview(self, shown: Overview) -> Figure:
        table = Attributed(self.names.tolist(), shown.maps, self.codes.shown(shown.cells), shown.units)
        first = table._replace(values=shown.maps[:1])
        if len(shown.classes):
            names, is_binary = dict(enumerate(shown.classes)), len(shown.classes) == 2
            table = plots.towards_one_class(table, shown.targets, names, is_binary)
            first = plots.towards_one_class(first, shown.targets[:1], names, is_binary)
        figure = Figure(layout="constrained")
        plots.everything(figure, table, first, shown.first_base)
        return figure

    def figure(self, gallery: Gallery) -> Figure:
        lengths, methods = np.stack([_lengths(maps) for maps in gallery.maps.values()], 1), list(gallery.maps)
        shown, centres = min(_MOST_BARS, self.marks), 2.3 * np.arange(len(methods))
        figure = Figure((1.8 + 1.15 * len(methods), 0.5 + (0.15 * shown + 0.25) * len(lengths)), layout="constrained")
        for row, axes in enumerate(figure.subplots(len(lengths), squeeze=False)[:, 0]):
            columns = np.sort(np.argsort(-np.abs(lengths[row]).mean(0), kind="stable")[:shown])
            starts, places = np.repeat(centres, shown), np.tile(np.arange(shown), len(methods))
            ends = starts + lengths[row][:, columns].ravel()
            axes.hlines(places, starts, ends, np.repeat(gallery.colours, shown).tolist(), linewidth=8.5)
            axes.vlines(centres, -0.6, shown - 0.4, "black", linewidth=0.5)
            axes.set_yticks(range(shown), [short(name) for name in self.names[columns]], size=7.5)
            axes.set_xticks(centres, [short(method, 16) if row == 0 else "" for method in methods])
            axes.set(xlim=(-1.15, centres[-1] + 1.15), ylim=(shown - 0.4, -0.6), frame_on=False)
            axes.set_ylabel(short(f"{gallery.ids[row]}: {gallery.captions[row]}", 16), size=8)
            axes.tick_params(length=0, labeltop=True, labelbottom=False)
        return figure


drawing_of = Bars
