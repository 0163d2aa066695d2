"""A finished run's artifacts, read as they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from seann import store
from seann.modalities import modality_of
from seann.modalities.drawing import Drawing
from seann.report.outline import Outline

# Okabe and Ito's colours, then Paul Tol's muted ones. Past these, line styles tell methods apart.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#777777", "#D55E00", "#CC79A7", "#56B4E9", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#117733", "#CC6677"),
)


@dataclass
class Results:
    outline: Outline
    samples: list[str]  # one file a shard
    maps: list[str]  # every shard of each method in turn
    scores: list[str]
    dsfs: list[str]  # likewise, for each SEA ensemble

    @cached_property
    def methods(self) -> list[str]:
        return list(self.outline.score_keys)

    @cached_property
    def metrics(self) -> list[str]:
        return list(self.outline.scales)

    @cached_property
    def classes(self) -> np.ndarray:
        return store.Artifact(self.samples[0])["classes"]

    @cached_property
    def drawing(self) -> Drawing:
        return modality_of(self.outline.data_kind).drawing(store.Artifact(self.samples[0]))

    @cached_property
    def ids(self) -> np.ndarray:
        return store.gather(self.samples, "ids")

    def shards_of(self, files: list[str], names: list[str], name: str) -> list[str]:
        start = names.index(name) * len(self.samples)
        return files[start : start + len(self.samples)]

    def map_files(self, method: str) -> list[str]:
        return self.shards_of(self.maps, self.methods, method)

    def of_samples(self, files: list[str], name: str, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` samples, rising, of an array that is spread over shards."""
        return np.array(list(self.each_of_samples(files, name, chosen)))

    def each_of_samples(self, files: list[str], name: str, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """The same one by one, holding one shard at a time."""
        start = 0
        for path, size in zip(files, self._sizes, strict=True):
            own = chosen[(chosen >= start) & (chosen < start + size)] - start
            if len(own):
                yield from (store.magnitudes(path) if name == "magnitudes" else store.Artifact(path)[name])[own]
            start += size

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(store.Artifact(path)["ids"]) for path in self.samples]

    @cached_property
    def values(self) -> np.ndarray:
        """(samples, methods, metrics). A sample that the model failed on under any method is NaN under all."""
        keys = [[row[metric] for metric in self.metrics] for row in self.outline.score_keys.values()]
        shards = (store.Artifact(path) for path in self.scores)
        values = np.concatenate([np.array([[s[key] for key in row] for row in keys]) for s in shards], axis=2)
        return np.where(self.left_out[:, None, None], np.nan, values.transpose(2, 0, 1))

    @cached_property
    def left_out(self) -> np.ndarray:
        return np.asarray(self.failed.any(1))

    @cached_property
    def failed(self) -> np.ndarray:
        """(samples, methods): where the model gave NaN or infinity on the way to a map."""
        return np.stack([store.failures(self.map_files(method)) for method in self.methods], 1)

    def _curve_name(self, method: str, metric: str) -> str:
        return f"{self.outline.score_keys[method][metric]}.curve"

    def has_curves(self, metric: str) -> bool:
        return self._curve_name(self.methods[0], metric) in store.Artifact(self.scores[0])

    def curves(self, method: str, metric: str) -> np.ndarray:
        """(samples, points)."""
        filled = (path for path, size in zip(self.scores, self._sizes, strict=True) if size)
        return store.gather(filled, self._curve_name(method, metric))[~self.left_out]

    def losses(self, method: str) -> np.ndarray:
        return store.gather(self.shards_of(self.dsfs, self.outline.fitted, method), "losses")

    def captions(self, chosen: np.ndarray) -> tuple[list[str], list[str]]:
        """For each chosen sample, the class explained (or the prediction), and the truth where it is known."""
        classes = self.classes
        targets, predicted, truth = (
            self.of_samples(self.samples, name, chosen) for name in ("targets", "predicted", "truth")
        )
        if len(classes) == 0:
            return [f"{value:.4g}" for value in predicted], [
                "" if np.isnan(value) else f"{value:.4g}" for value in truth
            ]
        return classes[targets].tolist(), [str(classes[label]) if label >= 0 else "" for label in truth]

    def costs(self) -> pd.DataFrame:
        """For each method: model rows and seconds a sample, its input maps included, and its degenerate maps."""
        own = {}
        for method in self.methods:
            own[method], kept = np.zeros(4), np.split(~self.left_out, np.cumsum(self._sizes))
            for shard, own_rows in zip(map(store.Artifact, self.map_files(method)), kept, strict=False):
                values = shard["values"][own_rows]
                low, high = values.min(1), values.max(1)
                own[method] += shard["rows"], shard["seconds"], np.sum(low == high), np.sum((low < high) & (high <= 0))

        def behind(method: str) -> set[str]:
            return {method}.union(*map(behind, self.outline.sources[method]))

        rows = [
            (
                method,
                *(np.sum([own[part][:2] for part in sorted(behind(method))], 0) / len(self.ids)),
                *own[method][2:].astype(int),
            )
            for method in self.methods
        ]
        return pd.DataFrame(rows, columns=["method", "rows", "seconds", "constant_maps", "negative_maps"])

    def colour(self, method: str) -> str:
        return _COLOURS[self.methods.index(method) % len(_COLOURS)]

    def line(self, method: str) -> dict[str, Any]:
        dashes = ("-", "--", ":", "-.")[self.methods.index(method) // len(_COLOURS) % 4]
        return {"color": self.colour(method), "linestyle": dashes}

    def heading(self, metric: str) -> str:
        return metric + {"lower": " ↓", "higher": " ↑", None: ""}[self.outline.scales[metric].better]
