"""The plots of a table's attributions, for the API and the report alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from seann.basics.spelling import printable
from seann.modalities.drawing import class_name, short

FOR, AGAINST, NEITHER = "#d1495b", "#00798c", "#8a8a8a"
MOST_COLUMNS = 15
_MOST_DOTS = 1500
Cell = float | str  # a number, which is NaN if it is missing, or a category


class Attributed(NamedTuple):
    """Some rows, with a value for each of their cells."""

    names: Sequence[str]
    values: np.ndarray  # (N, n)
    data: Sequence[Sequence[Cell]]
    units: str

    @property
    def strongest(self) -> np.ndarray:
        return np.argsort(-np.nanmean(np.abs(self.values), 0), kind="stable")

    def column(self, place: int) -> tuple[np.ndarray, np.ndarray]:
        """The first rows' cells, and their values."""
        return np.array([row[place] for row in self.data[:_MOST_DOTS]]), self.values[:_MOST_DOTS, place]


def label(name: str, limit: int = 26) -> str:
    return short(printable(str(name)), limit)


def written(cell: Cell) -> str:
    return cell if isinstance(cell, str) else "missing" if math.isnan(cell) else f"{cell:.6g}"


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def importance(axes: Axes, table: Attributed) -> None:
    shown = table.strongest[:MOST_COLUMNS]
    bars = axes.barh(range(len(shown)), np.nanmean(np.abs(table.values[:, shown]), 0), 0.65, color="#3d5a80")
    axes.bar_label(bars, fmt="%.3g", padding=3, size=8)
    axes.margins(x=0.15)
    _name_rows(axes, [label(table.names[place]) for place in shown])
    among = f", {len(shown)} of {len(table.names)} columns" * (len(shown) < len(table.names))
    axes.set(title=f"Overall importance{among}", xlabel=f"mean magnitude: {table.units}")


def beeswarm(axes: Axes, table: Attributed) -> None:
    """A dot a row and column. A number's colour shows its rank; categories and missing cells are grey."""
    shown, colours = table.strongest[:MOST_COLUMNS], ScalarMappable(cmap="coolwarm")
    colours.set_clim(0, 1)
    reach = max(float(np.nanmax(np.abs(table.values))), 1e-30)
    for row, place in enumerate(shown):
        cells, values = table.column(place)
        shades = np.tile([0.55, 0.55, 0.55, 1], (len(cells), 1))
        if cells.dtype.kind == "f":
            known = np.sort(cells[~np.isnan(cells)])
            ranks = sum(np.searchsorted(known, cells, side) for side in ("left", "right")) / max(1, 2 * len(known))
            shades[~np.isnan(cells)] = colours.to_rgba(np.asarray(ranks))[~np.isnan(cells)]
        axes.scatter(values, row + _swarmed(values / reach), 9, shades, linewidths=0, rasterized=True)
    axes.axvline(0, color="#444444", linewidth=0.6, zorder=0)
    _name_rows(axes, [label(table.names[place]) for place in shown])
    axes.set(title="Each row's values", xlabel=table.units)
    bar = axes.figure.colorbar(colours, ax=axes, aspect=40, label="the cell's number (categories are grey)")
    bar.set_ticks([0, 1], labels=["low", "high"])


def _swarmed(places: np.ndarray) -> np.ndarray:
    """Heights within ±0.4 that pile up dots which lie close together."""
    bins = np.round(60 * np.nan_to_num(places))
    order = np.argsort(bins, kind="stable")
    in_pile = np.empty(len(bins))
    in_pile[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    heights = np.ceil(in_pile / 2) * (-1) ** in_pile
    return heights * min(0.08, 0.4 / max(1, np.abs(heights).max()))


def dependence(axes: Axes, table: Attributed, place: int) -> None:
    """One column's values against its cells."""
    cells, values = table.column(place)
    if cells.dtype.kind == "f":
        axes.scatter(cells, values, 12, "#3d5a80", alpha=0.6, linewidths=0, rasterized=True)
        if (missing := np.isnan(cells)).any():
            edge = axes.get_yaxis_transform()
            axes.plot(np.zeros(missing.sum()), values[missing], "_", color=FOR, transform=edge, label="missing")
            axes.legend(frameon=False)
    else:
        every, counts = np.unique(cells, return_counts=True)
        kinds = sorted(every[np.argsort(-counts, kind="stable")[:12]], key=lambda kind: values[cells == kind].mean())
        for spot, kind in enumerate(kinds):
            own = values[cells == kind]
            piled = _swarmed(own / max(float(np.nanmax(np.abs(values))), 1e-30))
            axes.scatter(spot + piled, own, 12, "#3d5a80", alpha=0.6, linewidths=0, rasterized=True)
        axes.set_xticks(
            range(len(kinds)), [label(kind, 18) for kind in kinds], rotation=30, ha="right", parse_math=False
        )
    axes.axhline(0, color="#444444", linewidth=0.6, zorder=0)
    axes.set(
        title=f"Dependence on {label(table.names[place])}", xlabel=label(table.names[place], 60), ylabel=table.units
    )


def waterfall(axes: Axes, table: Attributed, base: float | None, errors: np.ndarray | None = None) -> None:
    """The first row's values, from the background's mean at the bottom to the prediction at the top."""
    values = np.nan_to_num(table.values[0])
    shown, rest = np.split(np.argsort(-np.abs(values), kind="stable"), [MOST_COLUMNS - 3])
    names = [f"{label(table.names[place])} = {label(written(table.data[0][place]), 20)}" for place in shown]
    steps = np.append(values[shown], [values[rest].sum()] * bool(len(rest)))
    names += [f"{len(rest)} other columns"] * bool(len(rest))
    starts = (base or 0) + steps[::-1].cumsum()[::-1] - steps
    bars = axes.barh(range(len(steps)), steps, 0.65, starts, color=[FOR if step > 0 else AGAINST for step in steps])
    unsure = np.pad(np.zeros(len(shown)) if errors is None else errors[shown], (0, len(steps) - len(shown)))
    texts = [f"{step:+.3g}" + f" ± {error:.1g}" * bool(error) for step, error in zip(steps, unsure, strict=True)]
    axes.bar_label(bars, texts, padding=3, size=8)
    axes.use_sticky_edges = False
    axes.margins(x=0.28)
    _name_rows(axes, names)
    axes.set_xlabel(table.units)
    if base is not None:
        for end in (base, base + values.sum()):
            axes.axvline(end, color=NEITHER, linewidth=0.7, linestyle="--", zorder=0)
        axes.set_title(f"From the background's mean, {base:.4g}, to {base + values.sum():.4g}")


def height_for(columns: int) -> float:
    """In inches."""
    return 1.4 + 0.3 * min(columns, MOST_COLUMNS)


def everything(figure: Figure, table: Attributed, one_row: Attributed, base: float | None) -> None:
    """The four together, with the dependence on the strongest column."""
    figure.set_size_inches(12, 2 * max(3.2, height_for(len(table.names))))
    (first, second), (third, fourth) = figure.subplots(2, 2)
    importance(first, table)
    beeswarm(second, table)
    dependence(third, table, table.strongest[0])
    waterfall(fourth, one_row, base)
    fourth.set_title(f"The first row. {fourth.get_title()}")


def towards_one_class(table: Attributed, outputs: np.ndarray, names: Mapping[int, Any], is_binary: bool) -> Attributed:
    """Rows are explained for their own `outputs`. Of two classes, what is for one is against the other."""
    if len(set(outputs.tolist())) == 1:
        return table._replace(units=f"{table.units} of {label(class_name(names[int(outputs[0])]))}")
    if not is_binary:
        return table._replace(units=f"{table.units} of each row's own class")
    values = np.where(outputs[:, None] == 1, table.values, -table.values)
    return table._replace(values=values, units=f"{table.units} of {label(class_name(names[1]))}")
