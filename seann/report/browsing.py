"""What the page's script draws its gallery from, within a budget of bytes."""

import base64
import io
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from PIL import Image

from seann import store
from seann.layout import cell_owners
from seann.report.gallery import lengths, shades
from seann.report.results import Results
from seann.scaling import rescale

MOST_SAMPLES = 400
GALLERY_BYTES = 9_500_000
_SIDE = 56  # finer grids are drawn at this size


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def data_url(picture: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind)
    return f"data:image/{kind};base64,{_text(buffer.getvalue())}"


def _choose(results: Results, count: int) -> np.ndarray:
    """All samples or, where they are too many, each method's worst on each metric and a fair sample of the rest."""
    signs = np.array([-1 if results.layout["directions"][metric] == "lower" else 1 for metric in results.metrics])
    worst_first = np.argsort(np.nan_to_num(results.values * signs, nan=-np.inf), axis=0, kind="stable")[:count].ravel()
    return np.sort(
        pd.unique(np.concatenate([pd.unique(worst_first)[: count // 2], np.arange(len(results.ids))]))[:count]
    )


def gallery_data(results: Results, bits: list[str], colormap: str) -> dict[str, Any]:
    grid, fitted, inputs = results.first["grid"].tolist(), results.layout["fitted"], results.layout["inputs"]
    shape, cells = cell_owners(grid, _SIDE) if results.is_image else (grid, np.arange(grid[0]))
    n = int(np.prod(shape))
    layers = len(results.methods) + sum(2 * len(inputs[name]) + 2 for name in fitted)
    each = 1.4 * n * layers + 9 * results.values[0].size + 1500 * len(fitted) + 6000
    chosen = _choose(results, int(np.clip(GALLERY_BYTES // each, 1, MOST_SAMPLES)))

    def coarse(values: np.ndarray) -> np.ndarray:
        """(N, features) -> (N, n): the largest in each drawn cell."""
        order = np.argsort(cells.ravel(), kind="stable")
        return np.maximum.reduceat(values[:, order], np.searchsorted(cells.ravel()[order], np.arange(n)), axis=1)

    def packed(values: np.ndarray) -> list[str]:
        return [_text(row.tobytes()) for row in np.round(255 * coarse(values)).astype(np.uint8)]

    maps = {method: results.rows(results.map_files(method), "values", chosen) for method in results.methods}
    if results.is_image:
        drawn = [packed(shades(values)) for values in maps.values()]
        pictures = [_thumbnail(pixels) for pixels in results.rows(results.samples, "inputs", chosen)]
    else:
        drawn = [packed((1 + lengths(values)) / 2) for values in maps.values()]
        pictures = []

    fits = []
    for name in fitted:
        files = results.shards_of(bits, fitted, name)
        vectors = np.unpackbits(results.rows(files, "bits", chosen), axis=-1, count=cells.size)
        heatmaps = [rescale(results.rows(results.map_files(source), "magnitudes", chosen)) for source in inputs[name]]
        order = np.argsort(-coarse(maps[name]), axis=1, kind="stable")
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
                "gains": _rounded(-np.sort(-maps[name], axis=1)[:, :50]),
            }
        )
    targets, truths = results.captions(chosen)
    return {
        "ids": results.ids[chosen].tolist(),
        "targets": targets,
        "truths": truths,
        "classes": len(results.first["classes"]) > 0,
        "methods": results.methods,
        "colours": [results.colour(method) for method in results.methods],
        "metrics": results.metrics,
        "directions": [results.layout["directions"][metric] for metric in results.metrics],
        "scores": _rounded(results.values[chosen]),
        "shape": list(shape),
        "columns": None if results.is_image else results.first["names"].tolist(),
        "pictures": pictures,
        "maps": drawn,
        "fits": fits,
        "palette": colormaps[colormap](np.linspace(0, 1, 256), bytes=True)[:, :3].tolist(),
    }


def _thumbnail(pixels: np.ndarray) -> str:
    picture = Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0))
    picture.thumbnail((112, 112))
    return data_url(picture, "png" if pixels.size < 4000 else "jpeg")


def _rounded(values: np.ndarray) -> list[Any]:
    """Nested lists with five digits, and None for NaN, which JSON lacks."""
    if values.ndim > 1:
        return [_rounded(row) for row in values]
    return [None if value != value else float(f"{value:.5g}") for value in values.tolist()]
