"""SEA-NN's three stages: bit-vectors, DSFs and marginal gains. None loads the model, or torch."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from seann import store
from seann.basics.errors import blame
from seann.basics.scaling import rescale, with_signs
from seann.pipeline.steps.settings import FitSettings
from seann.submodular import fitting
from seann.submodular.dsf import DSF, Array
from seann.submodular.heatmaps import bit_vectors
from seann.submodular.settings import Settings


def _heatmaps(sources: list[str]) -> Array:
    return rescale(np.stack([store.magnitudes(path) for path in sources], 1))


def threshold(sources: list[str], bits: str, settings: FitSettings) -> None:
    started, heatmaps = time.process_time(), _heatmaps(sources)
    count, maps, n = heatmaps.shape
    chosen = Settings(**settings.params)
    sizes = chosen.sizes(n)
    packed = np.zeros((count, maps, len(sizes), -(-n // 8)), np.uint8)
    for part in tqdm(fitting.batches(count, n, chosen), "thresholds"):
        packed[part] = np.packbits(bit_vectors(heatmaps[part], sizes), axis=-1)
    store.write(bits, {"bits": packed, "sizes": sizes, "seconds": time.process_time() - started})


def fit(sources: list[str], bits: str, dsfs: str, settings: FitSettings) -> None:
    started, heatmaps, chosen = time.process_time(), _heatmaps(sources), Settings(**settings.params)
    count, _, n = heatmaps.shape
    thresholded = dict(store.Artifact(bits))

    def arrays() -> Iterator[tuple[str, Any]]:
        # Written batch by batch: a full-width DSF has 4 MB of parameters.
        batches, losses = fitting.batches(count, n, chosen), np.zeros((count, chosen.epochs))
        for number, part in enumerate(tqdm(batches, settings.name)):
            vectors = np.unpackbits(thresholded["bits"][part], axis=-1, count=n).astype(bool)
            with blame(f"ensembles.{settings.name}"):
                dsf, losses[part] = fitting.fit(heatmaps[part], vectors, chosen)
            yield f"{number}/copies", dsf.copies
            yield from ((f"{number}/{index}", values) for index, values in enumerate(dsf.parameters))
        yield "stops", np.array([part.stop for part in batches], int)
        yield "losses", losses
        yield "seconds", thresholded["seconds"] + time.process_time() - started

    store.write(dsfs, arrays())


def attribute(sources: list[str], dsfs: str, maps: str, settings: FitSettings) -> None:
    started, heatmaps, fitted = time.process_time(), _heatmaps(sources), store.Artifact(dsfs)
    values, start = np.zeros_like(heatmaps[:, 0], np.float32), 0
    for number, stop in enumerate(tqdm(fitted["stops"], "gains")):
        copies = tuple(fitted[f"{number}/copies"].tolist())
        dsf = DSF.from_parameters([fitted[f"{number}/{index}"] for index in range(2 * len(copies))], copies)
        values[start:stop], start = fitting.attribute(dsf, heatmaps[start:stop]), stop
    if settings.is_signed:
        values = with_signs(values, np.stack([store.Artifact(path)["values"] for path in sources], 1))
    seconds = fitted["seconds"] + time.process_time() - started
    store.write(maps, {"values": values, "seconds": seconds, "rows": 0, "device": "cpu"})
