"""The figure of samples beside their maps."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from seann.report.panels import short
from seann.report.results import Results

_BARS = 12


def shades(maps: np.ndarray) -> np.ndarray:
    """(N, n) -> 0..1 for drawing: the root of the positive part, capped so that a few peaks don't hide the rest."""
    positive = np.maximum(maps, 0)
    cap = np.quantile(positive, 0.985, axis=1, keepdims=True)
    cap = np.where(cap > 0, cap, positive.max(1, keepdims=True))
    return np.sqrt(np.minimum(positive / np.maximum(cap, 1e-30), 1))


def lengths(maps: np.ndarray) -> np.ndarray:
    """(N, n) -> -1..1 for drawing as bars."""
    return maps / np.maximum(np.abs(maps).max(1, keepdims=True), 1e-30)


def gallery(results: Results, count: int, colormap: str) -> Figure:
    chosen = np.arange(min(count, len(results.ids)))
    maps = [results.rows(results.map_files(method), "values", chosen) for method in results.methods]
    captions = results.captions(chosen)[0]
    return _images(results, chosen, maps, captions, colormap) if results.is_image else _bars(results, maps, captions)


def _images(results: Results, chosen: np.ndarray, maps: list[np.ndarray], captions: list[str], colormap: str) -> Figure:
    pictures = results.rows(results.samples, "inputs", chosen).transpose(0, 2, 3, 1) / 255
    grey = pictures.mean(3, keepdims=True)
    tiles = [np.broadcast_to(pictures, (*pictures.shape[:3], 3))]
    tiles += [0.25 * grey + 0.75 * colormaps[colormap](shades(m)[:, results.first["owner"]])[..., :3] for m in maps]
    # One mosaic: an axes for each tile takes seconds to lay out.
    gap = max(1, pictures.shape[1] // 28)
    padded = np.pad(np.stack(tiles, 2), [(0, 0), (gap, gap), (0, 0), (gap, gap), (0, 0)], constant_values=1)
    down, height, across, width, _ = padded.shape
    figure = Figure((1.3 + 1.05 * across, 0.6 + 1.05 * down * height / width), layout="constrained")
    axes = figure.add_subplot()
    axes.imshow(padded.reshape(down * height, across * width, 3).clip(0, 1), interpolation="nearest")
    axes.set_xticks((np.arange(across) + 0.5) * width, ["input", *(short(m, 15) for m in results.methods)], size=8)
    axes.set_yticks((np.arange(down) + 0.5) * height, [short(caption, 18) for caption in captions], size=8)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_frame_on(False)
    return figure


def _bars(results: Results, maps: list[np.ndarray], captions: list[str]) -> Figure:
    scaled = np.stack([lengths(m) for m in maps], 1)
    shown = min(_BARS, scaled.shape[2])
    figure = Figure((1.8 + 1.15 * len(maps), 0.5 + (0.15 * shown + 0.25) * len(captions)), layout="constrained")
    for row, axes in enumerate(figure.subplots(len(captions), squeeze=False)[:, 0]):
        columns = np.sort(np.argsort(-np.abs(scaled[row]).mean(0), kind="stable")[:shown])
        centres = 2.3 * np.arange(len(maps))
        for centre, method, values in zip(centres, results.methods, scaled[row], strict=True):
            axes.barh(range(shown), values[columns], left=centre, color=results.colour(method))
            axes.axvline(centre, color="black", linewidth=0.5)
        axes.set_yticks(range(shown), [short(name) for name in results.first["names"][columns]], size=7.5)
        axes.set_xticks(centres, [short(method, 16) if row == 0 else "" for method in results.methods])
        axes.set(xlim=(-1.15, centres[-1] + 1.15), ylim=(shown - 0.4, -0.6), frame_on=False)
        axes.set_ylabel(short(f"{results.ids[row]}: {captions[row]}", 16), size=8)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
    return figure
