"""Figures of scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from seann.modalities.drawing import short
from seann.report.leaders import in_order
from seann.report.panels import FAINT, legend, named, note, panels
from seann.report.results import Results
from seann.report.statistics import both_ways


def _intervals(axes: Axes, results: Results, rows: pd.DataFrame, centre: str) -> None:
    """A dot and its interval for each row, from the top down."""
    colours = [results.colour(method) for method in rows["method"]]
    axes.hlines(range(len(rows)), rows["ci_low"], rows["ci_high"], colours, linewidth=2)
    axes.scatter(rows[centre], range(len(rows)), 22, colours, zorder=3)
    axes.set_yticks(range(len(rows)), [short(method) for method in rows["method"]])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="x", alpha=0.25)


def scores(results: Results, summary: pd.DataFrame) -> Figure:
    figure, grid = panels([results.heading(m) for m in results.metrics], height=0.7 + 0.2 * len(results.methods))
    for axes, metric in zip(grid, results.metrics, strict=True):
        _intervals(axes, results, summary[summary["metric"] == metric], "mean")
    return figure


def curves(results: Results, summary: pd.DataFrame) -> Figure:
    if not (drawn := results.metrics_with_curves):
        return note("No metric of this run has a curve.")
    figure, grid = panels([results.heading(metric) for metric in drawn], 3.6, 2.7, 3)
    coloured = named(results, in_order(summary))
    for axes, metric in zip(grid, drawn, strict=True):
        for method in results.methods:
            points = pd.DataFrame(results.curves(method, metric)[~results.left_out])
            mean, reach = points.mean(), 1.96 * points.sem()
            if method not in coloured:
                axes.plot(mean, color=FAINT, linewidth=0.7, zorder=1)
                continue
            axes.plot(mean, **results.line(method, marker=""))
            axes.fill_between(mean.index, mean - reach, mean + reach, color=results.colour(method), alpha=0.15, lw=0)
        axes.set(xlabel="step, best features first", ylabel="model's response")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(figure, results, coloured, marker="")
    return figure


def losses(results: Results) -> Figure:
    fitted = list(results.files["dsfs"])
    if not fitted:
        return note("This run has no SEA ensemble, and so no loss curve.")
    figure, grid = panels([f"{method}: median and quartiles" for method in fitted])
    for axes, method in zip(grid, fitted, strict=True):
        low, middle, high = np.quantile(results.losses(method), [0.25, 0.5, 0.75], axis=0)
        epochs = np.arange(1, len(middle) + 1)
        axes.plot(epochs, middle, color=results.colour(method))
        axes.fill_between(epochs, low, high, color=results.colour(method), alpha=0.2, lw=0)
        axes.set(xlabel="epoch", ylabel="loss")
    return figure


def cost(results: Results, summary: pd.DataFrame) -> Figure:
    figure, grid = panels([results.heading(metric) for metric in results.metrics])
    coloured = named(results, in_order(summary))
    for axes, metric in zip(grid, results.metrics, strict=True):
        rows = summary[summary["metric"] == metric]
        axes.scatter(rows["seconds"], rows["mean"], 12, FAINT)
        for row in rows[rows["method"].isin(coloured)].itertuples():
            line = results.line(row.method, linestyle="-", markersize=5, markevery=[1])
            axes.plot([row.seconds] * 3, [row.ci_low, row.mean, row.ci_high], **line)
        axes.set(xlabel="seconds a sample", xlim=(rows["seconds"].min() / 4, rows["seconds"].max() * 4), xscale="log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(which="minor", bottom=False)
    legend(figure, results, coloured, linestyle="")
    return figure


def differences(results: Results, summary: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """Each method minus the one with the best mean."""
    scored = summary.dropna(subset="mean")
    if len(results.methods) < 2 or scored.empty:
        return note("Differences need two methods with scores.")
    both = both_ways(pairs)
    leaders = {
        str(metric): rows.sort_values("mean", ascending=rows["better"].iloc[0] == "lower")["method"].iloc[0]
        for metric, rows in scored.groupby("metric", sort=False)
    }
    figure, grid = panels([results.heading(metric) for metric in leaders], height=0.9 + 0.2 * len(results.methods))
    for axes, (metric, leader) in zip(grid, leaders.items(), strict=True):
        rows = both[(both["metric"] == metric) & (both["other"] == leader)]
        _intervals(axes, results, rows.sort_values("method", key=lambda c: c.map(results.methods.index)), "difference")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_xlabel(f"minus {short(leader)}")
    return figure


def agreement(results: Results, summary: pd.DataFrame) -> Figure:
    """Spearman's correlation between the metrics' orderings of the methods, each turned so that higher is better."""
    if len(results.metrics) < 2 or len(results.methods) < 3:
        return note("Agreement needs two metrics and three methods.")
    turned = summary.assign(mean=summary["mean"].where(summary["better"] != "lower", -summary["mean"]))
    matrix = turned.pivot(index="method", columns="metric", values="mean")[results.metrics].corr("spearman").to_numpy()
    side = 2.2 + 0.42 * len(matrix)
    figure, (axes,) = panels(["Rank correlation of the metrics"], side + 0.6, side)
    figure.colorbar(axes.imshow(matrix, "PuOr", vmin=-1, vmax=1), shrink=0.7)
    names = [short(metric, 26) for metric in results.metrics]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    for (row, column), value in np.ndenumerate(matrix):
        ink = "white" if abs(value) > 0.6 else "black"
        axes.text(
            column, row, "n/a" if np.isnan(value) else f"{value:.1f}", ha="center", va="center", color=ink, size=8
        )
    return figure
