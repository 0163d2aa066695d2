"""What explainers, ensembles and metrics share: a model, a task and a view of the data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import global_seed
from seann.basics.spelling import hint
from seann.features.choice import space_for
from seann.features.space import LACKS, FeatureSpace
from seann.models.predictor import Predictor
from seann.models.targets import classes_of

NEEDS = ("gradients", "classes", "masks", "weights", "trees", "embeddings", *LACKS)
Obstacles = Mapping[str, str]  # each of NEEDS that a run lacks, and why


@dataclass(frozen=True)
class Context:
    """The run that a plugin is part of."""

    features: FeatureSpace | None = None
    seed: int = 0
    training_data: Callable[[int], tuple[Tensor, Tensor]] | None = None
    background: Callable[[int], Tensor] | None = None  # up to so many other inputs, the same for every sample


class Plugin:
    title = description = ""  # for the report, which else takes the class's name and its docstring
    needs: tuple[str, ...] = ()  # some of NEEDS
    # Unless a class promises that a sample's result ignores the rest of its batch and the global random
    # state, it gets one sample at a time, with the global generators seeded from that sample.
    batched = False
    context = Context()
    estimator_classes: list[Any] | None = None  # what a `label` names, where the plugin was given an estimator itself

    def __init__(self, model: Any, task: str | None = None) -> None:
        self.model = Predictor.of(model, task)
        self.task = task or self.model.task
        self.estimator_classes = classes_of(model)

    @cached_property
    def details(self) -> dict[str, dict[str, Any]]:
        """What a method has found beside a map, by the sample's id: fields of an explanation."""
        return {}

    def features(self, inputs: Tensor) -> FeatureSpace:
        """Of samples that a run has handed over together, and that therefore have equally many."""
        return next((self.context.features or space_for(inputs)).groups(inputs)).features

    def units(self) -> str:
        """Of a method's values, for a plot's axis."""
        return "attribution"

    def seeds(self, inputs: Tensor) -> list[int]:
        return self.features(inputs).seeds(inputs, self.context.seed)

    def training_data(self, count: int = 256) -> tuple[Tensor, Tensor]:
        """Up to `count` training inputs, as the model takes them, and their labels: the same in every job."""
        if self.context.training_data is None:
            raise InputError("this run has no training data")
        return self.context.training_data(count)


def attach(plugin: Any, context: Context, model: Predictor) -> Any:
    """Give a plugin its context, also where its own `__init__` didn't call ours."""
    plugin.context = context
    plugin.__dict__.setdefault("model", model)
    plugin.__dict__.setdefault("task", model.task)
    return plugin


def calls(plugin: Plugin, inputs: Tensor) -> Iterator[tuple[slice, Any]]:
    """The parts of a batch to call `plugin` on, each with the context manager to call it in."""
    if plugin.batched:
        yield slice(None), nullcontext()
    else:
        for row, seed in enumerate(plugin.seeds(inputs)):
            yield slice(row, row + 1), global_seed(seed)


def obstacles(model: Predictor, features: FeatureSpace, masks: bool = True) -> Obstacles:
    fault = model.findings.gradient_fault
    has_weights = any(weight.ndim > 1 for weight in model.parameters())
    found = {
        "gradients": fault
        and f"needs gradients, and the model's would mislead: {fault}. "
        "Use a method that only calls the model, such as FeatureAblation or Occlusion",
        "weights": not has_weights and "needs a torch model, whose weights can be randomised; a function hides them",
        "trees": model.findings.wrapping != "estimator" and "works on tree models only",
        "classes": model.task == "regression" and "works on classification only",
        "masks": not masks and "needs a mask or a box for the samples, and the data has none",
    }
    lacking = {need: reason for need, reason in found.items() if isinstance(reason, str)} | dict(features.lacks)
    # Numbers with a gradient are their own embeddings.
    reason = None if model.has_embeddings else lacking.get("values") or lacking.get("gradients")
    return lacking | ({"embeddings": reason} if reason else {})


def require(needs: Sequence[str], lacking: Obstacles) -> None:
    for need in needs:
        if need not in NEEDS:
            raise InputError(f"`needs` holds {need!r}; {hint(need, NEEDS)}")
        if need in lacking:
            raise InputError(lacking[need])
