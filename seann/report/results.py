"""A finished run's artifacts, read as they are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from seann import store
from seann.basics.scaling import stretched
from seann.modalities import modality_of
from seann.modalities.drawing import Drawing
from seann.reading.splits import queue
from seann.report.outline import Outline, RunFiles

# Okabe and Ito's colours, then Paul Tol's muted ones. Past these, line styles tell methods apart.
_COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#777777", "#D55E00", "#CC79A7", "#56B4E9", "#000000"),
    *("#332288", "#999933", "#882255", "#44AA99", "#DDCC77", "#AA4499", "#117733", "#CC6677"),
)


@dataclass
class Results:
    """Samples are in the order of their queue, whichever shards hold them."""

    outline: Outline
    files: RunFiles
    all_methods: Sequence[str] = ()  # of the whole study, for their colours

    @cached_property
    def methods(self) -> list[str]:
        return list(self.outline.score_keys)

    @cached_property
    def metrics(self) -> list[str]:
        return list(self.outline.scales)

    @cached_property
    def classes(self) -> np.ndarray:
        return store.Artifact(self.files["samples"][0])["classes"]

    @cached_property
    def features(self) -> int:
        return int(np.prod(store.Artifact(self.files["samples"][0])["grid"]))

    @cached_property
    def drawing(self) -> Drawing:
        return modality_of(self.outline.data_kind).drawing(store.Artifact(self.files["samples"][0]))

    @cached_property
    def _rows(self) -> np.ndarray:
        """Each sample's row among those of all shards."""
        rows = np.flatnonzero(store.rows_in_use(self.files["samples"], self.outline.dropped))
        return rows[queue(store.gather(self.files["samples"], "ids")[rows], self.outline.seed)]

    @cached_property
    def _starts(self) -> np.ndarray:
        """Each shard's first row, and then the count of all."""
        return np.cumsum([0, *(len(store.Artifact(path)["ids"]) for path in self.files["samples"])])

    @cached_property
    def ids(self) -> np.ndarray:
        return self.of_all("ids")

    def of_all(self, name: str) -> np.ndarray:
        """One of the small arrays that a shard stores of its samples."""
        return store.gather(self.files["samples"], name)[self._rows]

    def of_samples(self, files: list[str], name: str, chosen: np.ndarray) -> np.ndarray:
        """The `chosen` samples of an array that is spread over shards."""
        return np.array(list(self.each_of_samples(files, name, chosen)))

    def each_of_samples(self, files: list[str], name: str, chosen: np.ndarray) -> Iterator[np.ndarray]:
        """The same one by one, holding two shards at most."""

        @lru_cache(2)
        def array_of(shard: int) -> np.ndarray:
            return store.magnitudes(files[shard]) if name == "magnitudes" else store.Artifact(files[shard])[name]

        for row in self._rows[chosen]:
            shard = int(np.searchsorted(self._starts, row, "right")) - 1
            yield array_of(shard)[row - self._starts[shard]].copy()

    @cached_property
    def _score_files(self) -> list[list[store.Artifact]]:
        """Of the shards that hold any sample."""
        filled = (paths for paths, size in zip(self.files["scores"], np.diff(self._starts), strict=True) if size)
        return [[store.Artifact(path) for path in paths] for paths in filled]

    def _scored(self, name: str) -> np.ndarray:
        """Scores, or curves. Those of texts differ in length."""
        parts = [next((file for file in files if name in file), files[0])[name] for files in self._score_files]
        joined = np.concatenate(parts) if parts[0].ndim == 1 else stretched([curve for part in parts for curve in part])
        return joined[self._rows]

    @cached_property
    def values(self) -> np.ndarray:
        """(samples, methods, metrics). A sample that the model failed on under any method is NaN under all."""
        values = [[self._scored(row[metric]) for metric in self.metrics] for row in self.outline.score_keys.values()]
        return np.where(self.left_out[:, None, None], np.nan, np.transpose(values, (2, 0, 1)))

    @cached_property
    def left_out(self) -> np.ndarray:
        return np.asarray(self.failed.any(1))

    @cached_property
    def failed(self) -> np.ndarray:
        """(samples, methods): where the model gave NaN or infinity on the way to a map."""
        return np.stack([store.failures(paths) for paths in self.files["maps"].values()], 1)[self._rows]

    def _curve_name(self, method: str, metric: str) -> str:
        return f"{self.outline.score_keys[method][metric]}.curve"

    @cached_property
    def metrics_with_curves(self) -> list[str]:
        stored = {name for file in self._score_files[0] for name in file}
        return [metric for metric in self.metrics if self._curve_name(self.methods[0], metric) in stored]

    def curves(self, method: str, metric: str) -> np.ndarray:
        """(samples, points)."""
        return self._scored(self._curve_name(method, metric))

    def losses(self, method: str) -> np.ndarray:
        return store.gather(self.files["dsfs"][method], "losses")[self._rows]

    def written(self, name: str) -> list[str]:
        """Each sample's `targets`, `predicted` or `truth`, as a class's name or a number. Empty where it is unknown."""
        if len(self.classes):
            return [str(self.classes[place]) if place >= 0 else "" for place in self.of_all(name)]
        values = self.of_all("predicted" if name == "targets" else name)
        return ["" if np.isnan(value) else f"{value:.4g}" for value in values]

    @cached_property
    def errors(self) -> np.ndarray:
        """A regression's."""
        return np.abs(self.of_all("predicted") - self.of_all("truth"))

    def costs(self) -> pd.DataFrame:
        """For each method: model rows and seconds a sample, its input maps included, and its degenerate maps."""
        own = pd.DataFrame([self._own_cost(method) for method in self.methods], self.methods)

        def behind(method: str) -> set[str]:
            return {method}.union(*map(behind, self.outline.sources[method]))

        whole = [own.loc[sorted(behind(method)), ["rows", "seconds"]].sum() for method in self.methods]
        each = pd.DataFrame(whole, self.methods) / self._starts[-1]
        return own.assign(**each).reset_index(names="method")

    def _own_cost(self, method: str) -> dict[str, float]:
        shards = [store.Artifact(path) for path in self.files["maps"][method]]
        ranges = np.hstack([(values.min(1), values.max(1)) for values in (shard["values"] for shard in shards)])
        low, high = ranges[:, self._rows[~self.left_out]]
        spent = {name: sum(float(shard[name]) for shard in shards) for name in ("rows", "seconds")}
        return spent | {"constant_maps": np.sum(low == high), "negative_maps": np.sum((low < high) & (high <= 0))}

    def colour(self, method: str) -> str:
        return _COLOURS[(self.all_methods or self.methods).index(method) % len(_COLOURS)]

    def line(self, method: str, **changes: Any) -> dict[str, Any]:
        round_of_colours = (self.all_methods or self.methods).index(method) // len(_COLOURS) % 4
        dashes, marker = (("-", "o"), ("--", "s"), (":", "^"), ("-.", "D"))[round_of_colours]
        return {"color": self.colour(method), "linestyle": dashes, "marker": marker} | changes

    def heading(self, metric: str) -> str:
        return metric + {"lower": " ↓", "higher": " ↑", None: ""}[self.outline.scales[metric].better]
