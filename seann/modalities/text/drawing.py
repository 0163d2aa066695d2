"""A text's maps, as highlighted words."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seann.basics.spelling import printable
from seann.modalities.drawing import Drawing, Gallery, short
from seann.modalities.text import coding, highlighting
from seann.modalities.text.highlighting import CHARACTER_INCHES, LINE_INCHES

_WIDTH, _MARGIN, _MOST_LINES = 110, 18, 160  # in characters; and the lines of one figure


class Highlights(Drawing):
    legend = (
        "Red speaks for what is explained, and blue against. Each method's colours are scaled to its largest value."
    )

    def __init__(self, layout: Mapping[str, Any]) -> None:
        self.marks, self.picture_bytes = int(layout["grid"][0]), 2 * int(layout["width"])

    def levels(self, maps: np.ndarray) -> np.ndarray:
        return (1 + highlighting.strengths(maps)) / 2

    def as_marks(self, values: np.ndarray) -> np.ndarray:
        return values

    def page(self, raw: Iterable[np.ndarray]) -> dict[str, Any]:
        texts = [coding.decode(row)[0] for row in raw]
        return {
            "texts": [highlighting.pieces(text.text, text.spans) for text in texts],
            "questions": [" ".join(text.further) for text in texts],
            "shades": highlighting.COLOURS(np.linspace(0, 1, 256), bytes=True)[:, :3].tolist(),
            "wide": True,
        }

    def figure(self, gallery: Gallery) -> Figure:
        figure, line = Figure(), 0
        axes = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
        for row, (raw, name, caption) in enumerate(zip(gallery.raw, gallery.ids, gallery.captions, strict=True)):
            text = coding.decode(raw)[0]
            heading = printable(short(f"{name}: {' '.join(text.further) or caption}", _WIDTH))
            axes.text(-_MARGIN + 1, line + 1.3, heading, weight="bold", va="center")
            line += 2
            for method, maps in gallery.maps.items():
                axes.text(-1, line + 0.5, short(method, 16), ha="right", va="center", size=8, color="#555555")
                line += highlighting.draw(axes, text.text, text.spans, maps[row, : len(text.spans)], line, _WIDTH, 8)
            if line > _MOST_LINES:
                break
        axes.set(xlim=(-_MARGIN, _WIDTH + 2), ylim=(line + 1, 0))
        figure.set_size_inches((_MARGIN + _WIDTH + 2) * CHARACTER_INCHES, (line + 1) * LINE_INCHES)
        return figure


drawing_of = Highlights
