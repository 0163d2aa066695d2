"""The metric stage: every method and metric on one shard, in one job, so that they share model passes."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from seann import store
from seann.config import MetricEntry
from seann.explainers.methods import Methods
from seann.metrics.scoring import Metric, batches
from seann.metrics.trial import Subject, Trial
from seann.models.numerics import full_precision
from seann.models.plugin import obstacles
from seann.models.predictor import Predictor
from seann.steps.maps import entry_of
from seann.steps.runtime import open_shard


@full_precision()
def score(
    maps: list[str],
    scores: str,
    methods: dict[str, Any],
    metrics: dict[str, Any],
    cells: dict[str, dict[str, str]],
    **run: Any,
) -> None:
    """`cells[method][metric]` is the digest of all that those scores depend on, and their name in the artifact."""
    stored = {method: store.Artifact(path)["values"] for method, path in zip(methods, maps, strict=True)}
    checksums = {key: zlib.crc32(stored[method].tobytes()) for method, row in cells.items() for key in row.values()}
    arrays = _scored_before(Path(scores), checksums) | {f"{key}.of": value for key, value in checksums.items()}
    due = {method: [metric for metric, key in row.items() if key not in arrays] for method, row in cells.items()}
    print("scoring:", {method: names for method, names in due.items() if names})
    shard = open_shard(**run)
    lacking = obstacles(shard.model, shard.features)
    needed = {metric for names in due.values() for metric in names}
    scorers = {key: Metric(key, MetricEntry(**metrics[key]), shard.model, shard.context, lacking) for key in needed}
    values = {method: torch.from_numpy(stored[method]).to(shard.inputs.device) for method in methods if due[method]}
    entries = {name: entry_of(entry) for name, entry in methods.items()}
    explainers: dict[Predictor, Methods] = {}

    def repeat(model: Predictor, inputs: Tensor, labels: Tensor) -> Callable[[str], Tensor | None]:
        if model not in explainers:
            if len(explainers) > 1:  # a metric may bring a new model at every call
                explainers.popitem()
            explainers[model] = Methods(entries, model, shard.context)
        again = explainers[model].on(inputs, labels, [f"changed input {row}" for row in range(len(inputs))])
        return lambda name: made.or_nan if (made := again(name)) else None

    parts = defaultdict(list)
    for rows in tqdm(batches(shard.inputs), "scores"):
        masks = None if shard.masks is None else shard.masks[rows]
        samples = shard.inputs[rows], shard.labels[rows], shard.ids[rows]
        trial = Trial(shard.model, shard.features, *samples, shard.context.seed, repeat, masks)
        for method in values:
            subject = Subject(trial, method, values[method][rows])
            for metric in due[method]:
                result, curve = scorers[metric](subject)
                parts[cells[method][metric]].append(result)
                if curve is not None:
                    parts[f"{cells[method][metric]}.curve"].append(curve.astype(np.float32))
    empty = {cells[method][metric]: np.empty(0) for method, names in due.items() for metric in names}
    store.write(scores, arrays | empty | {key: np.concatenate(pieces) for key, pieces in parts.items()})


def _scored_before(path: Path, checksums: dict[str, int]) -> dict[str, Any]:
    """Scores that a run with other methods or metrics has already given to the very same maps of this shard."""
    found: dict[str, Any] = {}
    for other in path.parents[1].glob(f"*/{path.name}"):
        with suppress(store.Damaged):
            arrays = store.Artifact(other)
            same = {key for key in checksums.keys() - found if key in arrays and arrays[f"{key}.of"] == checksums[key]}
            found |= {name: arrays[name] for name in arrays if name.partition(".")[0] in same}
    return found
