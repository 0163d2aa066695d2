"""What the page's script draws its gallery from, within a budget of bytes."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from seann import store
from seann.basics.scaling import rescale
from seann.report.results import Results

MOST_SAMPLES = 400
GALLERY_BYTES = 9_500_000


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _choose(results: Results, count: int) -> np.ndarray:
    """All samples or, where they are too many, each method's worst on each metric and a fair sample of the rest."""
    signs = np.array([-1 if results.outline.scales[metric].better == "lower" else 1 for metric in results.metrics])
    worst_first = np.argsort(np.nan_to_num(results.values * signs, nan=-np.inf), axis=0, kind="stable")[:count].ravel()
    return np.sort(
        pd.unique(np.concatenate([pd.unique(worst_first)[: count // 2], np.arange(len(results.ids))]))[:count]
    )


def gallery_data(results: Results, colormap: str, budget: int) -> dict[str, Any]:
    drawing, fitted, inputs = results.drawing, list(results.files["dsfs"]), results.outline.sources
    layers = len(results.methods) + sum(2 * len(inputs[name]) + 2 for name in fitted)
    each = 1.4 * drawing.marks * layers + 9 * results.values[0].size + 1500 * len(fitted) + drawing.picture_bytes
    chosen = _choose(results, int(np.clip(budget // each, 1, MOST_SAMPLES)))

    def packed(values: np.ndarray) -> list[str]:
        return [_text(row.tobytes()) for row in np.round(255 * drawing.as_marks(values)).astype(np.uint8)]

    maps = {method: results.of_samples(results.files["maps"][method], "values", chosen) for method in results.methods}
    fits = []
    for name in fitted:
        files = results.files["bits"][name]
        vectors = np.unpackbits(results.of_samples(files, "bits", chosen), axis=-1, count=maps[name].shape[1])
        heatmaps = [
            rescale(results.of_samples(results.files["maps"][source], "magnitudes", chosen)) for source in inputs[name]
        ]
        order = np.argsort(-drawing.as_marks(np.abs(maps[name])), axis=1, kind="stable")
        losses = results.losses(name)[chosen]
        fits.append(
            {
                "name": name,
                "inputs": inputs[name],
                "sizes": store.Artifact(files[0])["sizes"].tolist(),
                "heatmaps": [packed(np.sqrt(heatmap)) for heatmap in heatmaps],
                "bits": [packed(vectors[:, index].mean(1)) for index in range(vectors.shape[1])],
                "places": [_text(row.astype("<u2").tobytes()) for row in np.argsort(order, axis=1)],
                "losses": _rounded(losses[:, :: -(-losses.shape[1] // 100)]),
                "epochs": losses.shape[1],
                "gains": _rounded(-np.sort(-np.abs(maps[name]), axis=1)[:, :50]),
            }
        )
    targets, truths = results.captions(chosen)
    return {
        "ids": results.ids[chosen].tolist(),
        "targets": targets,
        "truths": truths,
        "classes": len(results.classes) > 0,
        "methods": results.methods,
        "colours": [results.colour(method) for method in results.methods],
        "metrics": results.metrics,
        "directions": [results.outline.scales[metric].better for metric in results.metrics],
        "scores": _rounded(results.values[chosen]),
        **drawing.page(results.each_of_samples(results.files["samples"], "inputs", chosen)),
        "maps": [packed(drawing.levels(values)) for values in maps.values()],
        "fits": fits,
        "palette": colormaps[colormap](np.linspace(0, 1, 256), bytes=True)[:, :3].tolist(),
    }


def _rounded(values: np.ndarray) -> list[Any]:
    """Nested lists with five digits, and None for NaN, which JSON lacks."""
    if values.ndim > 1:
        return [_rounded(row) for row in values]
    return [None if value != value else float(f"{value:.5g}") for value in values.tolist()]
