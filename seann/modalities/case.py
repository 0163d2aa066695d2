"""A model and samples that a user has given in memory, ready to explain or to score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from torch import Tensor

from seann.basics.errors import InputError
from seann.features.given import checked
from seann.features.space import FeatureSpace
from seann.modalities.explanation import Explanation
from seann.models.libraries import Described, Preprocess
from seann.models.predictor import Predictor


class Request(NamedTuple):
    """What the user has said beside the inputs. docs/api.md explains each."""

    source: Described
    task: str | None = None
    grid: int | Sequence[int] | None = None
    separate_channels: bool | None = None
    columns: Sequence[int] | None = None
    seed: int = 0
    rows: int | None = None
    output: str | int | None = None
    returns: str | None = None
    background: Any = None
    preprocess: Preprocess | None = None
    unit: Literal["auto", "word", "sentence"] = "auto"
    mask: bool | str = False
    truncate: bool = False
    ids: Sequence[Any] | None = None  # for messages
    needs_numbers: bool = False  # a method or a metric computes with the inputs, so they shouldn't come in a code
    is_explaining: bool = False  # the call is `explain`, whose results need no maps of the inputs' own shape

    def predictor(self, model: Any = None, features: FeatureSpace | None = None) -> Predictor:
        """Of the user's model, or of this one that is wrapped around it."""
        if self.task is None and self.source.is_headless():
            raise InputError("model: it has no head, so it returns features. Give a classifier, or set `task`")
        model, task = self.source.model if model is None else model, self.task or self.source.task
        return Predictor.of(model, task, self.rows, self.output, self.returns, features)


class Case(ABC):
    model: Predictor  # checked on the inputs
    features: FeatureSpace
    inputs: Tensor
    ids: Sequence[Any]
    draws_from_background = False
    best_method = "ProbedSEA"  # by our measurements

    def others(self, request: Request) -> Tensor:
        """The user's `background`, in the form of the inputs."""
        others = checked(request.background, "background", self.inputs.device)
        if others.shape[1:] != self.inputs.shape[1:] or len(others) == 0:
            expected = tuple(self.inputs.shape[1:])
            raise InputError(f"background has shape {tuple(others.shape)}; expected some samples of {expected}")
        return others

    @abstractmethod
    def explanations(self, places: range, found: list[dict[str, Any]]) -> list[Explanation]:
        """Of these samples, each from the fields that all explanations have."""
