"""Score maps that are in memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from seann.api.options import Options, warn_of_failed
from seann.basics.errors import InputError, blame
from seann.config.schema import validate
from seann.config.sections import MetricEntry
from seann.features.given import checked
from seann.features.samples import Samples
from seann.metrics.batch import MapsByName
from seann.metrics.entries import Metric
from seann.metrics.scoring import score
from seann.models.numerics import full_precision
from seann.models.plugin import Context, Obstacles, obstacles
from seann.models.predictor import Predictor
from seann.models.targets import as_places, classes_of
from seann.report.statistics import long_table

_EXPLAIN_AGAIN = ("get_sensitivity", "get_randomisation", "get_mosaic")


@full_precision()
def evaluate(
    model: Any,
    inputs: Any,
    attributions: Mapping[str, Any],
    target: Any = None,
    metrics: Sequence[str] | Mapping[str, Any] = ("deletion", "insertion", "sparseness"),
    *,
    masks: Any = None,
    background: Any = None,
    task: str | None = None,
    grid: int | Sequence[int] | None = None,
    separate_channels: bool | None = None,
    columns: Sequence[int] | None = None,
    value_range: tuple[Any, Any] | None = None,
    ids: Sequence[str] | None = None,
    seed: int = 0,
    rows: int | None = None,
    output: str | None = None,
    returns: str | None = None,
) -> pd.DataFrame:
    """A long table with the columns `sample`, `method`, `metric` and `value`.

    Each of `attributions` is maps, per feature or in the inputs' shape, or a function
    `(model, inputs, target) -> maps`. Metrics that explain again need the function.
    `metrics` is a list of built-in names, or a config's section of that name. See docs/api.md.
    """
    given = {"task": task, "grid": grid, "separate_channels": separate_channels, "columns": columns, "seed": seed}
    options = validate(Options, given | {"rows": rows, "output": output, "returns": returns})
    if not isinstance(attributions, Mapping) or not attributions:
        raise InputError("attributions is a dict from each method's name to its maps, such as {'mine': maps}")
    with blame("ids"):
        samples = None if ids is None else list(ids.tolist() if hasattr(ids, "tolist") else ids)
        if samples is not None and len(set(samples)) < len(samples):
            raise InputError("each sample needs one of its own")
    predictor = options.predictor(model)
    x = predictor.accept(inputs, samples)
    samples = samples or list(range(len(x)))
    names = [str(sample) for sample in samples]
    features = options.features(x, _limits(value_range, x))
    masks = None if masks is None else features.masks(checked(masks, "masks", x.device, names))
    context = Context(features, options.seed, background=_drawing_from(background, x, options.seed))
    lacking = obstacles(predictor, features, masks is not None)
    scorers = _scorers(metrics, predictor, context, lacking, any(map(callable, attributions.values())))
    labels = predictor.targets(x, target, classes_of(model))

    def pooled(name: str, model: Predictor, x: Tensor, labels: Tensor) -> Tensor:
        source = attributions[name]
        with blame(f"attributions[{name!r}]"):
            maps = source(model, x.clone(), as_places(labels)) if callable(source) else source
            if hasattr(maps, "columns") and set(maps.columns) == set(getattr(inputs, "columns", ())):
                maps = maps[inputs.columns]
            return features.pool(checked(maps, "maps", x.device, range(len(x)), finite=False))

    def explain(model: Predictor, x: Tensor, labels: Tensor) -> MapsByName:
        return lambda name: pooled(name, model, x, labels) if callable(attributions[name]) else None

    maps = {name: pooled(name, predictor, x, labels) for name in attributions}
    failed = _failed_by_model(maps, predictor, x, names)
    maps = {name: values.nan_to_num(0, 0, 0) for name, values in maps.items()}
    to_score = Samples(features, x, labels, names, masks)
    scores = score(predictor, to_score, maps, dict.fromkeys(maps, scorers), explain, options.seed)
    values = np.array([[scores.values[method, metric] for metric in scorers] for method in maps]).transpose(2, 0, 1)
    failed |= ~scores.finite
    values[failed] = np.nan
    warn_of_failed([names[row] for row in np.flatnonzero(failed)], "are left out")
    table = long_table(values, samples, list(maps), list(scorers))
    table.attrs["scales"] = {key: list(scorer.scale) for key, scorer in scorers.items()}
    return table


def _drawing_from(background: Any, x: Tensor, seed: int) -> Callable[[int], Tensor] | None:
    if background is None:
        return None
    others = checked(background, "background", x.device)
    if others.shape[1:] != x.shape[1:] or len(others) == 0:
        raise InputError(f"background has shape {tuple(others.shape)}; expected some samples of {tuple(x.shape[1:])}")
    return lambda count: others[np.random.default_rng(seed).permutation(len(others))[:count]]


def _limits(value_range: Any, x: Tensor) -> Tensor | None:
    if value_range is None:
        return None
    with blame("value_range"):
        low, high = (torch.as_tensor(end).to(x).expand(x.shape[1:]) for end in value_range)
        return torch.stack([low, high])


def _scorers(
    metrics: Any, model: Predictor, context: Context, lacking: Obstacles, can_explain_again: bool
) -> dict[str, Metric]:
    with blame("metrics"):
        entries = (
            metrics
            if isinstance(metrics, Mapping)
            else dict.fromkeys([metrics] if isinstance(metrics, str) else metrics)
        )
        if not entries:
            raise InputError("name at least one")
    scorers = {}
    for key, given in entries.items():
        with blame(f"metrics.{key}"):
            entry = validate(MetricEntry, given)
            if entry.resolve(key)[1] in _EXPLAIN_AGAIN and not can_explain_again:
                raise InputError("explains again, so give a method as a function (model, inputs, target) -> maps")
        scorers[key] = Metric(key, entry, model, context, lacking)
    return scorers


def _failed_by_model(maps: Mapping[str, Tensor], model: Predictor, x: Tensor, names: Sequence[str]) -> np.ndarray:
    """(N,): the samples with NaN in a map. That is an error, unless the model's own output or gradient has it too."""
    failed = np.zeros(len(x), bool)
    for method, values in maps.items():
        for row in (~values.isfinite().all(1)).nonzero()[:, 0].tolist():
            if not failed[row] and _is_finite_at(model, x[row, None]):
                raise InputError(f"attributions[{method!r}]: maps hold NaN or infinity for sample {names[row]}")
            failed[row] = True
    return failed


def _is_finite_at(model: Predictor, sample: Tensor) -> bool:
    sample = sample.clone().requires_grad_(model.findings.gradient_fault is None)
    logits = model(sample)
    slopes = torch.autograd.grad(logits.square().sum(), sample) if sample.requires_grad else ()
    return all(bool(part.isfinite().all()) for part in (logits, *slopes))
