"""Score maps that are in memory."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from seann.api.cases import case_of
from seann.api.explanations import Explanations
from seann.api.options import request_for, warn_of_failed
from seann.basics.errors import InputError, blame
from seann.config.schema import validate
from seann.config.sections import MetricEntry
from seann.features.given import checked
from seann.features.samples import Samples
from seann.features.values import ValueSpace
from seann.metrics.batch import MapsByName
from seann.metrics.entries import Metric, check_metric
from seann.metrics.scoring import score
from seann.modalities.case import Case, Request
from seann.models.numerics import full_precision
from seann.models.plugin import Context, Obstacles, obstacles
from seann.models.predictor import Predictor
from seann.models.targets import as_places
from seann.report.statistics import long_table

_EXPLAIN_AGAIN = ("get_sensitivity", "get_randomisation", "get_mosaic")


@full_precision()
def evaluate(
    model: Any,
    inputs: Any,
    attributions: Mapping[str, Any] | Explanations,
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
    **options: Any,
) -> pd.DataFrame:
    """A long table with the columns `sample`, `method`, `metric` and `value`.

    Each of `attributions` is what `explain` gave, or maps, per feature or in the inputs' shape, or a function
    `(model, inputs, target) -> maps`. Metrics that explain again need the function.
    `metrics` is a list of built-in names, or a config's section of that name. See docs/api.md.
    """
    if isinstance(attributions, Explanations):
        attributions = {attributions[0].method: attributions}
    if not isinstance(attributions, Mapping) or not attributions:
        raise InputError("attributions is a dict from each method's name to its maps, such as {'mine': maps}")
    with blame("ids"):
        samples = None if ids is None else list(ids.tolist() if hasattr(ids, "tolist") else ids)
        if samples is not None and len(set(samples)) < len(samples):
            raise InputError("each sample needs one of its own")
    entries, can_explain_again = _entries(metrics), any(map(callable, attributions.values()))
    given = {"task": task, "grid": grid, "separate_channels": separate_channels, "columns": columns, "seed": seed}
    request = request_for(model, background, samples, rows=rows, output=output, returns=returns, **given | options)
    needs_numbers = can_explain_again or _need_numbers(entries)
    case = case_of(request._replace(needs_numbers=needs_numbers), inputs)
    predictor, features, x, samples = case.model, case.features, case.inputs, samples or list(case.ids)
    names = [str(sample) for sample in samples]
    if value_range is not None:
        features.as_a(ValueSpace).limits = _limits(value_range, x)
    masks = None if masks is None else features.masks(checked(_padded(masks), "masks", x.device, names))
    context = Context(features, request.seed, background=_drawing_from(case, request))
    lacking = obstacles(predictor, features, masks is not None)
    scorers = _scorers(entries, predictor, context, lacking, can_explain_again)
    labels = _targets(case, target, request.source.classes(), attributions)

    def pooled(name: str, model: Predictor, x: Tensor, labels: Tensor) -> Tensor:
        source = attributions[name]
        with blame(f"attributions[{name!r}]"):
            own = (request.source.model, features.decode(x)) if features.is_coded else (model, x.clone())
            maps = source(*own, as_places(labels)) if callable(source) else source
            maps = _values_for(maps, features.names(x[:1])[0]) if isinstance(maps, Explanations) else maps
            if hasattr(maps, "columns") and set(maps.columns) == set(getattr(inputs, "columns", ())):
                maps = maps[inputs.columns]
            return features.pool(checked(_padded(maps), "maps", x.device, range(len(x)), finite=False))

    def explain(model: Predictor, x: Tensor, labels: Tensor) -> MapsByName:
        return lambda name: pooled(name, model, x, labels) if callable(attributions[name]) else None

    maps = {name: pooled(name, predictor, x, labels) for name in attributions}
    failed = _failed_by_model(maps, predictor, x, names)
    maps = {name: values.nan_to_num(0, 0, 0) for name, values in maps.items()}
    to_score = Samples(features, x, labels, names, masks)
    scores = score(predictor, to_score, maps, dict.fromkeys(maps, scorers), explain, request.seed)
    values = np.array([[scores.values[method, metric] for metric in scorers] for method in maps]).transpose(2, 0, 1)
    failed |= ~scores.finite
    values[failed] = np.nan
    warn_of_failed([names[row] for row in np.flatnonzero(failed)], "are left out")
    table = long_table(values, samples, list(maps), list(scorers))
    table.attrs["scales"] = {key: list(scorer.scale) for key, scorer in scorers.items()}
    return table


def _targets(case: Case, target: Any, classes: list[Any] | None, attributions: Mapping[str, Any]) -> Tensor:
    """An explanation brings its target along, and is never scored for another."""
    labels = None if target is None else case.model.targets(case.inputs, target, classes)
    for name, found in attributions.items():
        if isinstance(found, Explanations) and len(found) == len(case.inputs):
            own = case.model.targets(case.inputs, [explanation.output for explanation in found])
            if labels is not None and not torch.equal(labels, own):
                raise InputError(f"attributions[{name!r}] explains other classes than `target` or the other maps do")
            labels = own
    return case.model.targets(case.inputs) if labels is None else labels


def _values_for(found: Explanations, names: list[str]) -> np.ndarray:
    """A table's are taken by name, since they lack the columns that the model doesn't know."""
    own = found[0].features
    if found[0].modality == "table" and own and set(own) <= set(names):
        return found.to_frame().reindex(columns=names, fill_value=0).to_numpy()
    return found.by_feature


def _padded(rows: Any) -> Any:
    """Texts differ in length, so theirs may come as a list with one row each."""
    if not (isinstance(rows, list) and rows and all(np.ndim(row) == 1 for row in rows)):
        return rows
    return np.stack([np.pad(np.asarray(row, float), (0, max(map(len, rows)) - len(row))) for row in rows])


def _drawing_from(case: Case, request: Request) -> Callable[[int], Tensor] | None:
    if request.background is None:
        return None
    others = case.others(request)
    return lambda count: others[np.random.default_rng(request.seed).permutation(len(others))[:count]]


def _limits(value_range: Any, x: Tensor) -> Tensor:
    with blame("value_range"):
        low, high = (torch.as_tensor(end).to(x).expand(x.shape[1:]) for end in value_range)
        return torch.stack([low, high])


def _entries(metrics: Any) -> dict[str, MetricEntry]:
    with blame("metrics"):
        listed = [metrics] if isinstance(metrics, str) else metrics
        given = listed if isinstance(listed, Mapping) else dict.fromkeys(listed)
        if not given:
            raise InputError("name at least one")
    entries = {}
    for key, entry in given.items():
        with blame(f"metrics.{key}"):
            entries[key] = validate(MetricEntry, entry)
            entries[key].resolve(key)
    return entries


def _need_numbers(entries: Mapping[str, MetricEntry]) -> bool:
    """Whether a metric computes with the inputs, as one of the user's own may."""
    try:
        for key, entry in entries.items():
            check_metric(key, entry, {"values": ""})
    except InputError:  # for any other fault too, which `_scorers` then names
        return True
    return any(entry.plugin for entry in entries.values())


def _scorers(
    entries: Mapping[str, MetricEntry], model: Predictor, context: Context, lacking: Obstacles, can_explain_again: bool
) -> dict[str, Metric]:
    for key, entry in entries.items():
        with blame(f"metrics.{key}"):
            if entry.resolve(key)[1] in _EXPLAIN_AGAIN and not can_explain_again:
                raise InputError("explains again, so give a method as a function (model, inputs, target) -> maps")
    return {key: Metric(key, entry, model, context, lacking) for key, entry in entries.items()}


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
