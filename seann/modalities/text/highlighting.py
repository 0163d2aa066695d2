"""A text with its features coloured by their values: red for what is explained, and blue against."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
lazy from rich.cells import cell_len

from seann.basics.spelling import printable
from seann.modalities.text.spans import Span

CHARACTER_INCHES, LINE_INCHES = 0.602 * 9 / 72, 0.21  # of 9-point DejaVu Sans Mono
COLOURS = LinearSegmentedColormap.from_list("against and for", ["#5fb0f0", "#ffffff", "#ff8070"])  # black reads on all


def strengths(values: np.ndarray) -> np.ndarray:
    """(..., n) -> -1..1."""
    values = np.nan_to_num(values)
    return values / np.maximum(np.abs(values).max(-1, keepdims=True), 1e-30)


def pieces(text: str, spans: Sequence[Span]) -> list[str]:
    """What lies before a feature, and the feature, in turn; then the rest."""
    cuts = [0, *(end for span in spans for end in span), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts)]


def coloured(text: str, spans: Sequence[Span], values: np.ndarray) -> Iterator[tuple[str, str | None, float]]:
    """Each piece, with its colour and its value if it is a feature."""
    shades = COLOURS((1 + strengths(values)) / 2)
    for place, piece in enumerate(pieces(text, spans)):
        yield (piece, to_hex(shades[place // 2]), float(values[place // 2])) if place % 2 else (piece, None, 0)


def draw(
    axes: Axes, text: str, spans: Sequence[Span], values: np.ndarray, top: int, width: int, most_lines: int
) -> int:
    """In a fixed pitch, from the line `top`, on axes whose units are characters and lines. Returns the lines used."""
    column, line, boxes = 0, 0, []
    for piece, colour, _ in coloured(text, spans, values):
        words = [printable(word) for word in piece.split()]
        column += bool(column and piece[:1].isspace())
        for place, word in enumerate(words):
            length = cell_len(word)
            column, line = (0, line + 1) if column and column + length > width else (column, line)
            if line >= most_lines:
                axes.text(width, top + line - 0.5, "…", va="center")
                break
            taken = length + (place < len(words) - 1)
            axes.text(column, top + line + 0.5, word, family="monospace", size=9, va="center_baseline", clip_on=True)
            boxes += [(top + line + 0.5, taken, column, colour)] if colour else []
            column += taken
        if line >= most_lines:
            break
    if boxes:
        middles, lengths, lefts, colours = zip(*boxes, strict=True)
        axes.barh(middles, lengths, 0.85, lefts, color=colours, zorder=0)
    return min(line + 1, most_lines)
