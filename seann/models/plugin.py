"""What explainers, ensembles and metrics share: a model, a task and a view of the data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from seann.errors import InputError
from seann.grid import Features
from seann.models.predictor import Predictor, has_gradients
from seann.seeds import global_seed, sample_seeds

NEEDS = {
    "gradients": "needs gradients, which a scikit-learn model doesn't give",
    "images": "works on images only",
    "classes": "works on classification only",
    "masks": "needs a mask or a box for the samples, and the data has none",
    "weights": "needs a torch model, whose weights can be randomised",
}


@dataclass(frozen=True)
class Context:
    """The run that a plugin is part of."""

    features: Features | None = None
    seed: int = 0
    training_data: Callable[[int], tuple[Tensor, Tensor]] | None = None


class Plugin:
    needs: tuple[str, ...] = ()  # keys of NEEDS
    # Unless a class promises that a sample's result ignores the rest of its batch and the global random
    # state, it gets one sample at a time, with the global generators seeded from that sample.
    batched = False
    context = Context()

    def __init__(self, model: Any, task: str = "classification") -> None:
        self.model: Predictor = Predictor.of(model, task)
        self.task = task

    def features(self, inputs: Tensor) -> Features:
        return self.context.features or Features.of(inputs)

    def seeds(self, inputs: Tensor) -> list[int]:
        return sample_seeds(inputs, self.context.seed)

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


def abilities(*, images: bool, task: str, torch_model: bool, masks: bool) -> Mapping[str, bool]:
    return {
        "gradients": torch_model,
        "weights": torch_model,
        "images": images,
        "classes": task == "classification",
        "masks": masks,
    }


def abilities_of(model: Predictor, features: Features, masks: bool = True) -> Mapping[str, bool]:
    return abilities(images=features.is_image, task=model.task, torch_model=has_gradients(model), masks=masks)


def require(needs: Sequence[str], available: Mapping[str, bool]) -> None:
    for need in needs:
        if not available[need]:
            raise InputError(NEEDS[need])
