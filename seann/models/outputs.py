"""From whatever a model returns to its logits, and what those mean."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torch.utils._python_dispatch import TorchDispatchMode

from seann.basics.errors import InputError
from seann.config.tasks import Returns, Task
from seann.models.wrapping import Decoding

_SQUASHING = {"_softmax", "_log_softmax", "logsumexp", "sigmoid", "log_sigmoid_forward"}
_BOUNDING = {*_SQUASHING, "sigmoid_", "hardsigmoid", "tanh", "exp", "erf", "clamp", "hardtanh", "reciprocal"}
_LINEAR = {"addmm", "mm", "mv", "bmm", "convolution"}
# What a classifier may end in: the function of its logits, what it then returns, and the task that this shows.
_ENDINGS: tuple[tuple[Callable[[Tensor], Tensor], Returns, Task], ...] = (
    (torch.sigmoid, "probabilities", "multilabel"),
    (logsigmoid, "log_probabilities", "multilabel"),
    (lambda logits: logits.softmax(1), "probabilities", "classification"),
    (lambda logits: logits.log_softmax(1), "log_probabilities", "classification"),
)


class _Ending(TorchDispatchMode):
    """Watches how a pass ends. It sees torch's operators, and so inside an exported model too."""

    squashed: Tensor | None = None  # what went into the last softmax or sigmoid
    bounded = False  # whether an operator that can bound values came after the last linear one

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first pass would import torch's compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if name in _SQUASHING:
            self.squashed = args[0]
        normalises = name == "div" and isinstance(args[1], Tensor) and args[1].ndim > 0
        self.bounded = normalises or name in _BOUNDING or (self.bounded and name not in _LINEAR)
        return func(*args, **(kwargs or {}))


@dataclass(frozen=True)
class Reading:
    """How to get logits from one model. `read` finds that out."""

    task: Task = "regression"
    returns: Returns = "logits"
    key: str | None = None  # names the output, where there are several
    sees_logits: bool = False  # they are taken from before the last softmax or sigmoid. Unlike a logarithm, it is exact
    foreign: bool = False  # the model computes outside torch
    fewest_rows: int = 1  # 2 for a model that fails on a lone row

    def logits(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """(N, outputs). A classifier's single logit becomes two classes with the sigmoid's odds."""
        with _Ending() if self.sees_logits else nullcontext() as ending:
            values = self.output(network, inputs)
        if ending is not None and ending.squashed is not None:
            values = ending.squashed.reshape(-1, values.shape[1])[: len(inputs)].to(values)
        elif self.returns != "logits":
            values = self._unsquashed(values)
        if self.task == "classification" and values.shape[1] == 1:
            return torch.cat([-values, values], 1) / 2
        return values

    def output(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """(N, outputs) as the model returns them, on the inputs' device and in their precision."""
        return self.as_table(self.call(network, inputs), len(inputs)).to(inputs)

    def call(self, network: nn.Module, inputs: Tensor) -> Any:
        """The model's answer, or the part of it that `key` names."""
        if len(inputs) < self.fewest_rows:
            inputs = torch.cat([inputs] * self.fewest_rows)
        home = inputs if isinstance(network, Decoding) else home_of(network, inputs)  # a code keeps its digits
        answer = network(inputs.to(home, copy=True))  # a copy, since some models write into it
        if isinstance(answer, list) and np.isscalar(answer[0][0] if isinstance(answer[0], list) else answer[0]):
            return np.array(answer)
        return answer if hasattr(answer, "__array__") else _choose(answer, self.key)

    def as_table(self, answer: Any, count: int) -> Tensor:
        values = answer if isinstance(answer, Tensor) else torch.from_numpy(np.array(answer))
        passed = max(count, self.fewest_rows)
        if passed == 1 and values.shape[:1] != (1,):  # `squeeze()` took a lone row's axis too
            values = values[None]
        if values.shape[:1] != (passed,) or sum(size != 1 for size in values.shape[1:]) > 1:
            raise InputError(
                f"the model returns shape {tuple(values.shape)} for {passed} samples, not (samples, outputs). "
                "Wrap it, so that it returns one row of scores a sample"
            )
        return values.reshape(passed, -1)[:count]

    def _unsquashed(self, values: Tensor) -> Tensor:
        probabilities = values.exp() if self.returns == "log_probabilities" else values
        # A forest's zero is a lack of votes. Its logarithm must not drown the rest of a map.
        logs = probabilities.clamp(min=1e-6 if self.foreign else 1e-30).log()
        if self.task == "classification" and values.shape[1] > 1:
            return logs if self.returns == "probabilities" else values
        return logs - (1 - probabilities).clamp(min=1e-6 if self.foreign else 1e-7).log()


def home_of(network: nn.Module, default: Tensor) -> Tensor:
    """A tensor on the network's device and in its precision."""
    return next((t for t in chain(network.parameters(), network.buffers()) if t.is_floating_point()), default)


def _choose(answer: Any, key: str | None) -> Any:
    if hasattr(answer, "_asdict"):
        answer = answer._asdict()
    if isinstance(answer, (tuple, list)):
        answer = dict(enumerate(answer))
    if not isinstance(answer, Mapping) and not hasattr(answer, "__dict__"):
        raise InputError(f"the model returns {type(answer).__name__}, not one row of scores a sample")
    parts = {str(name): part for name, part in (answer if isinstance(answer, Mapping) else vars(answer)).items()}
    fitting = [name for name, part in parts.items() if getattr(part, "ndim", None) in (1, 2)]
    chosen = key if key is not None else "logits" if "logits" in parts else fitting[0] if len(fitting) == 1 else None
    if str(chosen) not in parts:
        raise InputError(f"the model returns {', '.join(parts)}: name the logits among these with `output`")
    return parts[str(chosen)]


@torch.no_grad()
def read(network: nn.Module, rows: Tensor, plain: Reading, task: Task | None, returns: Returns | None) -> Reading:
    """What the outputs for `rows` are. `task` and `returns` are as the user or the estimator has stated them."""
    with _Ending() as ending:
        answer = plain.call(network, rows)
    values = plain.as_table(answer, len(rows))
    reading = replace(plain, foreign=not isinstance(answer, Tensor))
    if task == "regression":
        return reading
    if not values.is_floating_point():
        raise InputError(
            "the model returns whole numbers, such as predicted classes. Give the model that returns their scores, "
            "or set `task` to regression"
        )
    if returns == "logits":
        return replace(reading, task=task or "classification")

    values = values.double()
    found = _visible_ending(values, ending.squashed)
    if found is None and not (returns and task == "multilabel"):  # labels may add up to 1 by chance
        found = _sums_to_one(values)
    if found is None and returns is not None:
        found = returns, "multilabel" if values.shape[1] == 1 else task or "classification", False
    if found is None and (ending.bounded or reading.foreign) and _stays_in_unit_range(network, rows, plain, values):
        if values.shape[1] > 1 and task != "multilabel":
            raise InputError(
                "the model's outputs lie between 0 and 1, but don't add up to 1. Set `task` to multilabel if each is "
                "a label's own probability or to regression if they are numbers, or set `returns` to logits"
            )
        found = "probabilities", "multilabel", False
    if found is None:
        if task is None and values.shape[1] == 1 and (values.abs() > 30).all():
            raise InputError(
                f"the model returns one number a sample, such as {values[0, 0]:.4g}, which is too large for a logit. "
                "Set `task` to regression, or to classification if it is one"
            )
        return replace(reading, task=task or "classification")

    returns, shown, sees_logits = found
    if task == "multilabel" and shown == "classification":
        raise InputError(
            "the model's outputs add up to 1, so they are classes and not labels; `task` is classification"
        )
    binary = values.shape[1] == 1 and task != "multilabel"
    return replace(reading, task="classification" if binary else shown, returns=returns, sees_logits=sees_logits)


def _visible_ending(values: Tensor, squashed: Tensor | None) -> tuple[Returns, Task, bool] | None:
    """Compares values, so that a cast, a clamp or a logarithm after the softmax doesn't hide it."""
    if squashed is None or squashed.numel() != values.numel():
        return None
    logits = squashed.reshape(values.shape).to(values)
    for ending, returns, task in _ENDINGS[: 2 if values.shape[1] == 1 else None]:
        as_probability = torch.exp if returns == "log_probabilities" else torch.clone
        if torch.allclose(as_probability(ending(logits)), as_probability(values), rtol=1e-3, atol=1e-5):
            return returns, task, True
    return None


def _sums_to_one(values: Tensor) -> tuple[Returns, Task, bool] | None:
    def adds_up(parts: Tensor, whole: float) -> bool:
        return parts.shape[1] > 1 and bool((parts >= 0).all() and ((parts.sum(1) / whole - 1).abs() < 5e-3).all())

    if adds_up(values, 1) or adds_up(values, 100):
        return "probabilities", "classification", False
    return ("log_probabilities", "classification", False) if adds_up(values.exp(), 1) else None


def _stays_in_unit_range(network: nn.Module, rows: Tensor, plain: Reading, values: Tensor) -> bool:
    """Logits can lie between 0 and 1 by chance, but not for inputs far from the data too."""

    def inside(values: Tensor) -> bool:
        return not ((values < 0) | (values > 1)).any()

    if not inside(values):
        return False
    for factor in (-1, 30, -30):
        with suppress(Exception):  # a model may refuse such inputs, which says nothing
            if not inside(plain.output(network, factor * rows)):
                return False
    return True
