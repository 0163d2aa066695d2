"""`seann.explain`: from a model and its inputs to explanations, in one call."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.api.cases import case_of
from seann.api.explanations import Explanations
from seann.api.options import request_for, warn_of_failed
from seann.basics.batching import spans
from seann.basics.errors import InputError, blame
from seann.basics.progress import progress_bar
from seann.basics.spelling import hint, spelled
from seann.config.schema import validate
from seann.config.sections import EnsembleEntry, ExplainerEntry
from seann.explainers.defaults import add_cheapest_heatmap, add_papers_heatmaps
from seann.explainers.methods import Methods
from seann.explainers.trust import removal_test
from seann.modalities.case import Case
from seann.modalities.explanation import Explanation
from seann.models.numerics import full_precision, is_large
from seann.models.plugin import Context
from seann.plugins.catalogue import BUILT_IN


@full_precision()
def explain(
    model: Any,
    inputs: Any,
    target: Any = None,
    background: Any = None,
    method: str | Mapping[str, Any] | None = None,
    budget: int | None = None,
    *,
    classes: Sequence[Any] | None = None,
    **options: Any,
) -> Explanations:
    """Why the model says what it does of each input, by the best method that we have measured for such data.

    `model` is an object or a name. `inputs` are pictures, paths, a folder, tensors, a Dataset or a DataLoader.
    `target` is a class's name or index, by default the predicted class. `method` is a built-in's name or a config's
    entry, and `budget` its model rows for each sample. docs/api.md has the `options`.
    """
    entry = None if method is None else entry_for(method)  # refuses a mistake before the model is loaded
    request = request_for(model, background=background, **options)
    case = case_of(request._replace(is_explaining=True), inputs)
    if background is not None and not case.draws_from_background:
        raise InputError("background: this is for tables; here a removed feature is zero in the model's input")
    names = request.source.classes() if classes is None else list(classes)
    if names is not None and len(names) != case.model.findings.outputs:
        if classes is not None:
            raise InputError(f"classes: {len(names)} names, for the model's {case.model.findings.outputs} outputs")
        names = None
    return explained(case, entry or entry_for(case.best_method), target, names, budget, request.seed)


def explained(
    case: Case, entry: ExplainerEntry, target: Any, names: list[Any] | None, budget: int | None, seed: int
) -> Explanations:
    labels = case.model.targets(case.inputs, target, names)
    methods = _methods(case, entry, budget, seed)
    with progress_bar(total=len(labels), desc="explaining", unit="sample") as bar:
        case.model.meter.listen(lambda: bar.update(0))
        found: list[Explanation] = []
        for part in spans(len(labels), 1 if is_large(case.inputs) and case.inputs.is_cpu else case.features.chunk):
            found += _part_explained(case, methods, entry.plugin, part, labels[part], names)
            bar.update(part.stop - part.start)
    warn_of_failed([own.id for own in found if np.isnan(own.by_feature).any()], "get values of NaN")
    return Explanations(found)


def entry_for(method: str | Mapping[str, Any]) -> ExplainerEntry:
    with blame("method"):
        entry = validate(ExplainerEntry, {"class": method} if isinstance(method, str) else method)
        known = [*BUILT_IN["explainers"], *BUILT_IN["ensembles"]]
        entry.plugin = spelled(entry.plugin, known)
        if ":" not in entry.plugin and entry.plugin not in known:
            raise InputError(f"{entry.plugin!r} is not built in; {hint(entry.plugin, known)}")
    return entry


def _methods(case: Case, entry: ExplainerEntry, budget: int | None, seed: int) -> Methods:
    """The method under its class's name, after any heatmaps that it combines."""
    methods = Methods({}, case.model, Context(case.features, seed))
    params = entry.params | ({} if budget is None else {"budget": budget})
    if entry.plugin in BUILT_IN["ensembles"]:
        (add_cheapest_heatmap if entry.plugin == "ProbedSEA" else add_papers_heatmaps)(methods, case.inputs)
        given = {"class": entry.plugin, "of": list(methods.entries), "params": params}
        methods.entries[entry.plugin] = validate(EnsembleEntry, given)
    else:
        methods.entries[entry.plugin] = entry.model_copy(update={"params": params})
    for name in methods.entries:
        methods[name].prepare(case.inputs)
    return methods


def _part_explained(
    case: Case, methods: Methods, method: str, part: slice, labels: Tensor, names: list[Any] | None
) -> list[Explanation]:
    model, inputs, places = case.model, case.inputs[part], range(part.start, part.stop)
    started, rows_before = time.perf_counter(), model.meter.rows
    maps = methods.on(inputs, labels, [str(place) for place in places])(method)
    if maps is None:
        raise InputError("method: imported maps work in the pipeline; here, give them to `seann.evaluate`")
    plugin, values = methods[method].plugin, maps.or_nan.cpu().numpy()
    details = [plugin.details.pop(str(place), {}) for place in places]
    least = [_size_of_top_group(own.get("groups", []), row) for own, row in zip(details, values, strict=True)]
    tests = removal_test(model, case.features, inputs, labels, maps.values, least, methods.context.seed)
    with torch.no_grad():
        outcomes = model.outcomes(model.fast(inputs)(inputs).double()).cpu()
    own_answers = model.own_answers(inputs) if model.task == "classification" else None
    predicted = (outcomes.argmax(1) if own_answers is None else own_answers).tolist()
    shared = {
        "method": method,
        "units": plugin.units(),
        "task": model.task,
        "outputs": model.findings.outputs,
        "rows": (model.meter.rows - rows_before) / len(places),
        "seconds": (time.perf_counter() - started) / len(places),
    }
    found = [
        {
            "id": case.ids[place],
            "by_feature": values[row].reshape(case.features.shape),
            "output": output,
            "target": names[output] if names else output,
            "outcome": float(outcomes[row, output]),
            "removed": int(tests[row, 0]),
            "without_top": float(tests[row, 1]),
            "without_random": float(tests[row, 2]),
            **({} if model.task == "regression" else _leaders(outcomes[row], predicted[row], names)),
            **details[row],
            **shared,
        }
        for row, (place, output) in enumerate(zip(places, labels.tolist(), strict=True))
    ]
    return case.explanations(places, found)


def _size_of_top_group(groups: list[list[int]], values: np.ndarray) -> int:
    """Of the features that stand in for the best one, or 0."""
    return next((len(group) for group in groups if values.argmax() in group), 0)


def _leaders(probabilities: Tensor, predicted: int, names: list[Any] | None) -> dict[str, Any]:
    """The predicted class and the runner-up, each with its probability."""
    others = [place for place in probabilities.topk(min(2, len(probabilities))).indices.tolist() if place != predicted]
    found: dict[str, Any] = {}
    for role, place in zip(("predicted", "runner_up"), [predicted, *others], strict=False):
        found |= {role: names[place] if names else place, f"{role}_probability": float(probabilities[place])}
    return found
