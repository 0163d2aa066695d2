"""What the figures share."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from seann.modalities.drawing import short
from seann.report.results import Results

FAINT = "#c4c8cd"  # for the methods that a crowded figure doesn't name
_MOST_NAMED, _NAMED_OF_MANY = 14, 8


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


def named(results: Results, best_first: list[str]) -> list[str]:
    """The methods that get a colour and a name, where all share one panel."""
    return results.methods if len(results.methods) <= _MOST_NAMED else best_first[:_NAMED_OF_MANY]


def legend(figure: Figure, results: Results, methods: list[str], **style: str) -> None:
    """Below the panels, in room of its own."""
    entries = {method: results.line(method, **style) for method in methods}
    if others := len(results.methods) - len(methods):
        entries[f"{others} that rank lower"] = {"color": FAINT, "marker": "o"} | style
    labels = [short(label) for label in entries]
    columns = max(1, int(figure.get_figwidth() / (0.7 + 0.075 * max(map(len, labels)))))
    figure.set_figheight(figure.get_figheight() + 0.21 * math.ceil(len(labels) / columns))
    handles = [Line2D([], [], linewidth=2.5, **line) for line in entries.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
