"""What the figures share."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seann.modalities.drawing import short
from seann.report.results import Results


def panels(titles: list[str], width: float = 3.1, height: float = 2.5, across: int = 4) -> tuple[Figure, list[Axes]]:
    """One panel for each title, in rows of even length."""
    down = math.ceil(len(titles) / across)
    across = math.ceil(len(titles) / down)
    figure = Figure((max(4.5, width * across), height * down + 0.3), layout="constrained")
    return figure, [
        figure.add_subplot(down, across, place, title=short(title, 34)) for place, title in enumerate(titles, 1)
    ]


def note(text: str) -> Figure:
    """Stands in for a figure that this run has no data for."""
    figure = Figure((6, 0.6))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def legend(figure: Figure, results: Results, methods: list[str]) -> None:
    handles = [Line2D([], [], linewidth=3, **results.line(method)) for method in methods]
    columns = max(2, int(figure.get_figwidth() / 1.5))
    figure.legend(handles, [short(m) for m in methods], loc="outside lower center", ncols=columns, frameon=False)
