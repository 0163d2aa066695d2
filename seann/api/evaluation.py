"""Score maps that are in memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from seann.config import MetricEntry
from seann.errors import InputError, blame
from seann.grid import Features, checked
from seann.metrics.scoring import Metric, batches
from seann.metrics.trial import Subject, Trial
from seann.models.plugin import Context, abilities_of
from seann.models.predictor import Predictor
from seann.schema import validate
from seann.statistics import long_table

_EXPLAIN_AGAIN = ("get_sensitivity", "get_randomisation")


def evaluate(
    model: Any,
    inputs: Any,
    attributions: Mapping[str, Any],
    target: Any = None,
    metrics: Sequence[str] | Mapping[str, Any] = ("deletion", "insertion", "sparseness"),
    *,
    masks: Any = None,
    task: str = "classification",
    grid: int | Sequence[int] = 28,
    columns: Sequence[int] | None = None,
    value_range: tuple[Any, Any] | None = None,
    ids: Sequence[str] | None = None,
    seed: int = 0,
    rows: int | None = None,
    output: str | None = None,
) -> pd.DataFrame:
    """A long table with the columns `sample`, `method`, `metric` and `value`.

    Each of `attributions` is maps, per feature or in the inputs' shape, or a function
    `(model, inputs, target) -> maps`. Metrics that explain again need the function.
    `metrics` is a list of built-in names, or a config's section of that name. See docs/api.md.
    """
    predictor = Predictor.of(model, task, rows, output)
    x = predictor.place(checked(inputs, "inputs", getattr(inputs, "device", "cpu"), ids))
    samples = list(range(len(x)) if ids is None else ids)
    names = [str(sample) for sample in samples]
    limits = None if value_range is None else torch.stack([torch.as_tensor(end).to(x) for end in value_range])
    features = Features.of(x, grid, columns, limits)
    if masks is not None:
        masks = checked(masks, "masks", x.device, names) > 0
        if masks.shape[-2:] != x.shape[2:] or masks[0].numel() != features.owner.numel():
            raise InputError(f"masks have shape {tuple(masks.shape)}; expected (N, H, W), as the images")
        masks = masks.reshape(len(x), *x.shape[2:])
    available = abilities_of(predictor, features, masks is not None)
    scorers = {}
    for key, given in (metrics if isinstance(metrics, Mapping) else dict.fromkeys(metrics)).items():
        with blame(f"metrics.{key}"):
            entry = validate(MetricEntry, given)
            if entry.resolve(key)[1] in _EXPLAIN_AGAIN and not any(map(callable, attributions.values())):
                raise InputError("explains again, so give a method as a function (model, inputs, target) -> maps")
        scorers[key] = Metric(key, entry, predictor, Context(features, seed), available)
    labels = predictor.fast(x).targets(x, target)

    def pooled(name: str, maps: Any, ids: Sequence[str] | None) -> Tensor:
        with blame(f"attributions[{name!r}]"):
            return features.pool(checked(maps, "maps", x.device, ids))

    def repeat(model: Predictor, inputs: Tensor, labels: Tensor) -> Callable[[str], Tensor | None]:
        def maps(name: str) -> Tensor | None:
            source = attributions[name]
            return pooled(name, source(model, inputs.clone(), labels), None) if callable(source) else None

        return maps

    maps = {
        name: pooled(name, source(predictor, x.clone(), labels) if callable(source) else source, names)
        for name, source in attributions.items()
    }
    values = np.empty((len(x), len(maps), len(scorers)))
    for part in batches(x):
        own_masks = None if masks is None else masks[part]
        trial = Trial(predictor, features, x[part], labels[part], names[part], seed, repeat, own_masks)
        for column, name in enumerate(maps):
            subject = Subject(trial, name, maps[name][part])
            values[part, column] = np.stack([scorer(subject)[0] for scorer in scorers.values()], 1)
    return long_table(values, samples, list(maps), list(scorers))
