"""The metric stage: every method and metric on one shard, in one job, so that they share model passes."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from seann import store
from seann.explainers.methods import Methods
from seann.metrics import scoring
from seann.metrics.batch import Explain, MapsByName
from seann.metrics.entries import Metric
from seann.models.numerics import full_precision
from seann.models.plugin import Context, obstacles
from seann.models.predictor import Predictor
from seann.pipeline.steps.runtime import open_shard
from seann.pipeline.steps.settings import ScoreSettings


@full_precision()
def score(samples: str, classifier: str, dataset: str, maps: list[str], scores: str, settings: ScoreSettings) -> None:
    keys = settings.score_keys
    stored = {method: store.Artifact(path)["values"] for method, path in zip(settings.methods, maps, strict=True)}
    checksums = {key: zlib.crc32(stored[method].tobytes()) for method, own in keys.items() for key in own.values()}
    arrays = _scored_before(Path(scores), checksums) | {f"{key}.of": value for key, value in checksums.items()}
    due = {method: [metric for metric, key in own.items() if key not in arrays] for method, own in keys.items()}
    due = {method: names for method, names in due.items() if names}
    print("scoring:", due)

    model, context, shard = open_shard(samples, classifier, dataset, settings)
    lacking, needed = obstacles(model, shard.features), {name for names in due.values() for name in names}
    built = {name: Metric(name, settings.metrics[name], model, context, lacking) for name in needed}
    metrics = {method: {name: built[name] for name in names} for method, names in due.items()}
    values = {method: torch.from_numpy(stored[method]).to(shard.inputs.device) for method in due}
    found = scoring.score(model, shard, values, metrics, _explaining(settings, context), settings.seed, progress=True)
    arrays |= {keys[method][metric]: column for (method, metric), column in found.values.items()}
    arrays |= {f"{keys[method][metric]}.curve": curves for (method, metric), curves in found.curves.items()}
    store.write(scores, arrays)


def _explaining(settings: ScoreSettings, context: Context) -> Explain:
    """For the metrics that explain again."""
    built: dict[Predictor, Methods] = {}

    def explain(model: Predictor, inputs: Tensor, labels: Tensor) -> MapsByName:
        if model not in built:
            if len(built) > 1:  # a metric may bring a new model at every call
                built.popitem()
            built[model] = Methods(settings.methods, model, context)
        again = built[model].on(inputs, labels, [f"changed input {place}" for place in range(len(inputs))])
        return lambda name: made.or_nan if (made := again(name)) else None

    return explain


def _scored_before(path: Path, checksums: dict[str, int]) -> dict[str, Any]:
    """Scores that a run with other methods or metrics has already given to the very same maps of this shard."""
    found: dict[str, Any] = {}
    for other in path.parents[1].glob(f"*/{path.name}"):
        with suppress(store.Damaged):
            arrays = store.Artifact(other)
            same = {key for key in checksums.keys() - found if key in arrays and arrays[f"{key}.of"] == checksums[key]}
            found |= {name: arrays[name] for name in arrays if name.partition(".")[0] in same}
    return found
