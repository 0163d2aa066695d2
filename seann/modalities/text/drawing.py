"""A text's maps, as highlighted words."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seann.basics.spelling import printable
from seann.modalities.drawing import Drawing, Gallery, short, strongest
from seann.modalities.text import coding, highlighting
from seann.modalities.text.highlighting import CHARACTER_INCHES, LINE_INCHES

_WIDTH, _MARGIN, _MOST_LINES = 110, 18, 160  # in characters; and the lines of one figure


class Highlights(Drawing):
    legend = (
        "Red speaks for what is explained, and blue against. Each method's colours are scaled to its largest value."
    )
    noun = "words"

    def __init__(self, layout: Mapping[str, Any]) -> None:
        self.marks = int(layout["grid"][0])

    def levels(self, maps: np.ndarray) -> np.ndarray:
        return (1 + highlighting.strengths(maps)) / 2

    def as_marks(self, values: np.ndarray) -> np.ndarray:
        return values

    def layout(self) -> dict[str, Any]:
        return {"shades": highlighting.COLOURS(np.linspace(0, 1, 256), bytes=True)[:, :3].tolist(), "wide": True}

    def sample(self, raw: np.ndarray) -> dict[str, Any]:
        text = coding.decode(raw)[0]
        return {"pieces": highlighting.pieces(text.text, text.spans), "question": " ".join(text.further)}

    def summary(self, raw: np.ndarray, maps: np.ndarray) -> list[tuple[str, float]]:
        """A word's mean strength, as if it had stood twice more to no effect: one text says little."""
        by_word = defaultdict(list)
        for row, strengths in zip(raw, highlighting.strengths(maps), strict=False):
            for word, strength in zip(coding.decode(row)[0].features, strengths, strict=False):
                by_word[word.casefold()].append(strength)
        means = np.array([sum(own) / (len(own) + 2) for own in by_word.values()])
        return strongest([short(word, 60) for word in by_word], means)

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
