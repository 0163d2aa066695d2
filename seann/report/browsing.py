"""What the page's script draws its gallery from, within a budget of bytes."""

import base64
import json
from collections import Counter
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from seann import store
from seann.basics.scaling import rescale
from seann.modalities.drawing import as_text
from seann.report.results import Results

MOST_SAMPLES = 400
_MOST_POINTS = 100  # of a loss curve
Record = dict[str, Any]


def gallery_data(results: Results, budget: int) -> Record:
    """`counts` are of all samples, by class and by whether they are wrong, so that the page can say what it lacks."""
    at_least = results.drawing.marks * len(results.methods)  # bytes for one sample
    wanted = _by_interest(results)[: np.clip(budget // at_least, 1, MOST_SAMPLES)]
    records = dict(zip(np.sort(wanted).tolist(), _records(results, np.sort(wanted)), strict=True))
    sizes = np.cumsum([len(json.dumps(records[sample])) for sample in wanted])
    kept = np.sort(wanted[: max(1, np.searchsorted(sizes, budget))])
    classes = results.written("targets") if len(results.classes) else [""] * len(results.ids)
    counts = Counter(zip(classes, results.of_all("wrong").tolist(), strict=True))
    return {
        "samples": [records[sample] for sample in kept],
        "counts": [(*group, count) for group, count in counts.items()],
        "curves": results.metrics_with_curves,
        "fits": [_about_fit(results, name) for name in results.files["dsfs"]],
    }


def _by_interest(results: Results) -> np.ndarray:
    """In turns: the worst mistakes, each method's worst sample on each metric, and the queue, which is random."""
    signs = np.array([-1 if results.outline.scales[metric].better == "lower" else 1 for metric in results.metrics])
    worst_first = np.argsort(np.nan_to_num(results.values * signs, nan=-np.inf), axis=0, kind="stable")
    gravity = results.of_all("confidence") * results.of_all("wrong") if len(results.classes) else results.errors
    mistakes = np.argsort(-gravity, kind="stable")[: np.count_nonzero(gravity > 0)]
    lists = mistakes, pd.unique(worst_first[:MOST_SAMPLES].ravel()), np.arange(len(results.ids))
    return pd.unique(np.array([sample for turn in zip_longest(*lists) for sample in turn if sample is not None]))


def _records(results: Results, chosen: np.ndarray) -> list[Record]:
    drawing, files = results.drawing, results.files
    maps = {method: results.of_samples(files["maps"][method], "values", chosen) for method in results.methods}
    columns = {name: np.array(results.written(name))[chosen].tolist() for name in ("targets", "predicted", "truth")}
    columns |= {
        "id": results.ids[chosen].tolist(),
        "wrong": results.of_all("wrong")[chosen].tolist(),
        "extra": rounded((results.of_all("confidence") if len(results.classes) else results.errors)[chosen]),
        "scores": rounded(results.values[chosen]),
        "maps": _by_sample([drawing.packed(drawing.levels(values)) for values in maps.values()], chosen),
        "curves": _by_sample([_curves(results, metric, chosen) for metric in results.metrics_with_curves], chosen),
        "fits": _by_sample([_fits(results, name, maps[name], chosen) for name in files["dsfs"]], chosen),
    }
    raw = results.each_of_samples(files["samples"], drawing.shown_from, chosen)
    return [
        drawing.sample(own) | {name: column[row] for name, column in columns.items()} for row, own in enumerate(raw)
    ]


def _by_sample(columns: list[list[Any]], chosen: np.ndarray) -> list[list[Any]]:
    return [[column[row] for column in columns] for row in range(len(chosen))]


def _curves(results: Results, metric: str, chosen: np.ndarray) -> list[Record]:
    """For each sample, all methods' curves on one scale. One with a gap is left out."""
    found = []
    for curves in np.stack([results.curves(method, metric)[chosen] for method in results.methods], 1):
        is_whole = np.isfinite(curves).all(1)
        low, high = curves[is_whole].min(initial=0), curves[is_whole].max(initial=0)
        shares = (curves - low) / (high - low or 1)
        lines = [as_text(own) if whole else "" for own, whole in zip(shares, is_whole, strict=True)]
        found.append({"range": rounded(np.array([low, high])), "lines": lines})
    return found


def _about_fit(results: Results, name: str) -> Record:
    sizes = store.Artifact(results.files["bits"][name][0])["sizes"].tolist()
    epochs = results.losses(name).shape[1]
    return {"name": name, "inputs": results.outline.sources[name], "sizes": sizes, "epochs": epochs}


def _fits(results: Results, name: str, maps: np.ndarray, chosen: np.ndarray) -> list[Record]:
    """For each sample, the stages of one SEA ensemble."""
    drawing, files = results.drawing, results.files
    vectors = np.unpackbits(results.of_samples(files["bits"][name], "bits", chosen), axis=-1, count=maps.shape[1])
    sources = [results.of_samples(files["maps"][own], "magnitudes", chosen) for own in results.outline.sources[name]]
    heatmaps = _by_sample([drawing.packed(np.sqrt(rescale(source))) for source in sources], chosen)
    bits = _by_sample([drawing.packed(own) for own in vectors.mean(2).swapaxes(0, 1)], chosen)
    order = np.argsort(-drawing.as_marks(np.abs(maps)), axis=1, kind="stable")
    places, gains = np.argsort(order, axis=1).astype("<u2"), -np.sort(-np.abs(maps), axis=1)[:, :50]
    losses = results.losses(name)[chosen]
    step = -(-losses.shape[1] // _MOST_POINTS)
    return [
        {
            "heatmaps": heatmaps[row],
            "bits": bits[row],
            "places": base64.b64encode(places[row].tobytes()).decode(),
            "losses": rounded(losses[row, ::step]),
            "gains": rounded(gains[row]),
        }
        for row in range(len(chosen))
    ]


def rounded(values: np.ndarray) -> list[Any]:
    """Nested lists with five digits, and None for NaN, which JSON lacks."""
    if values.ndim > 1:
        return [rounded(row) for row in values]
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in values.tolist()]
