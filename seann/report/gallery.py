"""The figures of samples beside their maps, and of a table's columns."""

import numpy as np
from matplotlib.figure import Figure

from seann import store
from seann.modalities.drawing import Gallery, Overview, short
from seann.report.panels import note
from seann.report.results import Results

_MOST_ROWS = 2000


def gallery(results: Results, count: int, colormap: str) -> Figure:
    chosen = np.arange(min(count, len(results.ids)))
    shown = Gallery(
        raw=results.of_samples(results.files["samples"], "inputs", chosen),
        ids=results.ids[chosen].tolist(),
        captions=results.written("targets")[: len(chosen)],
        maps={
            method: results.of_samples(results.files["maps"][method], "values", chosen) for method in results.methods
        },
        colours=[results.colour(method) for method in results.methods],
        colormap=colormap,
    )
    return results.drawing.figure(shown)


def columns(results: Results) -> Figure:
    """By the first method whose values add up to the prediction, or else the first of all."""
    if not results.drawing.has_columns:
        return note("Only a table has columns.")
    chosen, files = np.flatnonzero(~results.left_out)[:_MOST_ROWS], results.files

    def first_base(method: str) -> float | None:
        has_bases = "bases" in store.Artifact(files["maps"][method][0])
        base = results.of_samples(files["maps"][method], "bases", chosen[:1])[0] if has_bases else np.nan
        return None if np.isnan(base) else float(base)

    method = next((own for own in results.methods if first_base(own) is not None), results.methods[0])
    units = str(first["units"]) if "units" in (first := store.Artifact(files["maps"][method][0])) else "attribution"
    shown = Overview(
        cells=results.of_samples(files["samples"], "cells", chosen),
        maps=results.of_samples(files["maps"][method], "values", chosen),
        units=units,
        first_base=first_base(method),
        targets=results.of_samples(files["samples"], "targets", chosen),
        classes=results.classes.tolist(),
    )
    figure = results.drawing.overview(shown)
    figure.suptitle(f"By {short(method, 40)}, on {len(chosen):,} rows")
    return figure
