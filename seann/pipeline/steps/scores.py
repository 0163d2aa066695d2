"""The metric stage: all the scores that a shard lacks, in one job, so that they share model passes."""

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
from seann.pipeline.steps.settings import Reads, ScoreSettings, nothing_read


@full_precision()
def score(
    samples: str,
    weights: list[str],
    training: list[str],
    maps: dict[str, str],
    scores: str,
    settings: ScoreSettings,
    reads: Reads = nothing_read,
) -> None:
    keys = settings.score_keys
    print("scoring:", {method: list(names) for method, names in keys.items()})
    model, context, shard = open_shard(samples, weights, training, settings)
    lacking = obstacles(model, shard.features)
    built = {name: Metric(name, entry, model, context, lacking) for name, entry in settings.metrics.items()}
    metrics = {method: {name: built[name] for name in names} for method, names in keys.items()}
    device = shard.inputs.device
    values = {method: torch.from_numpy(store.Artifact(maps[method])["values"]).to(device) for method in keys}
    found = scoring.score(model, shard, values, metrics, _explaining(settings, context), settings.seed, progress=True)
    arrays = {keys[method][metric]: column for (method, metric), column in found.values.items()}
    arrays |= {f"{keys[method][metric]}.curve": curves for (method, metric), curves in found.curves.items()}
    store.write(scores, arrays | {"reads": reads()})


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
