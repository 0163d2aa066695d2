"""The figure of samples beside their maps."""

import numpy as np
from matplotlib.figure import Figure

from seann.modalities.drawing import Gallery
from seann.report.results import Results


def gallery(results: Results, count: int, colormap: str) -> Figure:
    chosen = np.arange(min(count, len(results.ids)))
    shown = Gallery(
        raw=results.of_samples(results.files["samples"], "inputs", chosen),
        ids=results.ids[chosen].tolist(),
        captions=results.captions(chosen)[0],
        maps={
            method: results.of_samples(results.files["maps"][method], "values", chosen) for method in results.methods
        },
        colours=[results.colour(method) for method in results.methods],
        colormap=colormap,
    )
    return results.drawing.figure(shown)
