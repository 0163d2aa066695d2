"""The one way that explainers and metrics call a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seann.basics.errors import InputError, blame
from seann.config.schema import adapt
from seann.config.tasks import GivenTask, Returns, Task
from seann.features.choice import space_for
from seann.features.given import checked
from seann.features.space import FeatureSpace
from seann.models.check import Declared, Findings, examine
from seann.models.numerics import full_precision, working_device
from seann.models.outputs import home_of
from seann.models.reading_text import TextClassifier
from seann.models.rewrite import rewritten
from seann.models.targets import places_of
from seann.models.wrapping import Decoding, Estimator, Names, decoding, wrappings


class Meter:
    """Counts the rows that pass through a model."""

    def __init__(self) -> None:
        self.rows: float = 0
        self.gradient_rows: float = 0  # those among them that a gradient is taken of
        self._listener: Callable[[], object] = lambda: None

    def listen(self, listener: Callable[[], object]) -> None:
        """Have it called at every pass."""
        self._listener = listener

    def count(self, inputs: Tensor) -> None:
        self.rows += len(inputs)
        self.gradient_rows += len(inputs) * inputs.requires_grad
        self._listener()

    @contextmanager
    def counting(self, share: float) -> Iterator[None]:
        """Only this share of the rows inside counts."""
        rows, gradient_rows = self.rows, self.gradient_rows
        yield
        self.rows = rows + share * (self.rows - rows)
        self.gradient_rows = gradient_rows + share * (self.gradient_rows - gradient_rows)


class Predictor(nn.Module):
    """A frozen model in evaluation mode that returns (N, outputs): logits, or a regression's numbers.

    It is checked on the first inputs that it gets. Other attributes are the network's, so `predictor.layer4` works.
    """

    def __init__(
        self, network: nn.Module, rows: int | None, findings: Findings | None, features: FeatureSpace | None = None
    ) -> None:
        super().__init__()
        self.network, self.training = network, False
        self.row_limit, self._findings = rows, findings
        self.meter = Meter()
        self._declared = Declared()
        self._space = features  # not `features`, which is a part of many networks
        self._source: tuple[Any, ...] = ()  # the user's model, in a tuple so that it doesn't become a submodule
        self._checked_for: tuple[Any, ...] = ()
        self._fast: dict[tuple[int, ...], Predictor] = {}
        # Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise it hands each
        # pass's activations back to the kernel, and faulting them in again takes a third of a small model's time.
        np.empty(32_000_000, np.uint8)

    @classmethod
    @full_precision()
    def of(
        cls,
        model: Any,
        task: str | None = None,
        rows: int | None = None,
        output: str | int | None = None,
        returns: str | None = None,
        features: FeatureSpace | None = None,
    ) -> Predictor:
        """Wrap a copy of a torch model, or wrap a scikit-learn estimator or a function, leaving it as it was.

        Without `features`, it goes by the inputs' shape.
        """
        if isinstance(model, Predictor):
            return model
        key = None if output is None else str(output)
        declared = Declared(adapt("task", GivenTask | None, task), key, adapt("returns", Returns | None, returns))
        with blame("model"):
            predictor = cls(next(iter(wrappings(model, torch.float32, None).values()))(), rows, None)
        predictor._source, predictor._declared, predictor._space = (model,), declared, features
        return predictor

    @classmethod
    def known(cls, model: Any, findings: Findings, rows: int | None, features: FeatureSpace) -> Predictor:
        """Wrap a model that an earlier job has checked."""
        ways = _decoding(wrappings(model, torch.float32, None), features)
        return cls(ways[findings.wrapping](), rows, findings, features)

    def around(self, network: nn.Module) -> Predictor:
        """Another network that is called and read as this one is, and counted on the same meter."""
        other = Predictor(network, self.row_limit, self.findings, self._space)
        other.meter = self.meter
        return other

    def _features(self, inputs: Tensor) -> FeatureSpace:
        return self._space or space_for(inputs, grid=1, separate_channels=False)

    @full_precision()
    def accept(self, inputs: Any, ids: Any = None) -> Tensor:
        """A user's tensor, array or DataFrame as we work on it. The model is checked, if it hasn't seen the like."""
        given = checked(inputs, "inputs", getattr(inputs, "device", "cpu"), ids)
        if len(given) == 0:
            raise InputError("inputs hold no sample")
        placed = self.place(given)
        names = list(inputs.columns) if hasattr(inputs, "columns") else None
        seen_shape, seen_names = self._checked_for or (None, None)
        if self._source and (seen_shape != given.shape[1:] or names not in (None, seen_names)):
            self._check(placed, given.dtype, names)
        return placed

    def _check(self, inputs: Tensor, dtype: torch.dtype, names: Names) -> None:
        features = self._features(inputs)
        with blame("model"):
            ways = wrappings(self._source[0], dtype, names)
            if "network" in ways and self._findings is None:
                ways["network"] = lambda: self.network  # the copy is made already
            ways = _decoding(ways, features)
            self.network, self._findings = examine(ways, inputs, features, self._declared, self.budget(inputs))
        self._checked_for, self._fast = (inputs.shape[1:], names), {}

    @property
    def findings(self) -> Findings:
        assert self._findings is not None, "the model has had no inputs yet"
        return self._findings

    @property
    def task(self) -> Task:
        return self._findings.reading.task if self._findings else self._declared.task or "classification"

    def fast(self, inputs: Tensor) -> Predictor:
        """The same function of `inputs`, with the same gradient, but with other layers inside."""
        if self._findings is None:
            self.accept(inputs)
        shape = tuple(inputs.shape[1:])
        if shape not in self._fast:
            self._fast[shape] = self.around(rewritten(self.network, inputs, self._features(inputs), self.findings))
        return self._fast[shape]

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "network":
                raise
            return getattr(self.network, name)

    def place(self, inputs: Tensor) -> Tensor:
        """Move `inputs` to the model's device and precision, or to single precision if that is higher."""
        home = home_of(self.network, inputs)
        dtype = torch.float64 if home.dtype == torch.float64 else torch.float32
        # Random draws and rounding follow the layout in memory.
        return inputs.to(working_device(home.device), dtype).contiguous()

    def budget(self, inputs: Tensor) -> int:
        """The most rows in one pass. Unless set, about what fits a CPU's cache, or keeps a GPU busy."""
        if self.row_limit:
            return self.row_limit
        if self._space and self._space.most_rows:
            return self._space.most_rows
        size = inputs.shape[1:].numel()
        if self._findings and self._findings.reading.foreign and inputs.ndim == 2:  # each call costs milliseconds
            return min(32_768, max(4, 2_000_000 // size))
        return min(4096, max(4, 80_000 // size) * (16 if inputs.is_cuda else 1))

    def forward(self, inputs: Tensor) -> Tensor:
        if self._findings is None:
            self.accept(inputs)
        self.meter.count(inputs)
        parts = [self.findings.reading.logits(self.network, part) for part in inputs.split(self.budget(inputs))]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    @property
    def has_embeddings(self) -> bool:
        """Whether it reads text, and a gradient can be taken of what the text becomes."""
        return isinstance(self.network, Decoding) and isinstance(self.network.network, TextClassifier)

    def own_answers(self, inputs: Tensor) -> Tensor | None:
        """An estimator's own classes (N,) or labels (N, outputs), which need not be its highest scores."""
        return self.network.predicted(inputs) if isinstance(self.network, Estimator) else None

    def answers(self, logits: Tensor) -> Tensor:
        """What logits (..., outputs) predict: a class, whether each label applies, or the numbers."""
        if self.task == "classification":
            return logits.argmax(-1)
        return logits > 0 if self.task == "multilabel" else logits

    @torch.no_grad()
    def targets(self, inputs: Tensor, target: Any = None, classes: list[Any] | None = None) -> Tensor:
        """(N,) outputs to explain: the predicted ones for None, or `target`, which may name one of `classes`."""
        fast, outputs = self.fast(inputs), self.findings.outputs
        if self.task == "regression" and outputs == 1:
            target = 0
        if target is not None:
            return places_of(target, len(inputs), outputs, classes).to(inputs.device)
        if self.task == "regression":
            raise InputError(f"the model returns {outputs} numbers a sample; pick one with `target`")
        own = self.own_answers(inputs) if self.task == "classification" else None
        return fast(inputs).argmax(1) if own is None else own

    def response(self, logits: Tensor, labels: Tensor, clean: Tensor) -> Tensor:
        """How much of a prediction is left: the target's probability, or minus the distance from `clean`."""
        if self.task == "regression":
            return -pick(logits - clean, labels).abs()
        return pick(self.outcomes(logits), labels)

    def outcomes(self, logits: Tensor) -> Tensor:
        """(..., outputs): probabilities, or a regression's numbers."""
        if self.task == "regression":
            return logits
        return logits.softmax(-1) if self.task == "classification" else logits.sigmoid()

    def log_odds(self, logits: Tensor, labels: Tensor) -> Tensor:
        """(N,): of each target class, or label."""
        if self.task == "multilabel":
            return pick(logits, labels)
        return pick(logits, labels) - logits.scatter(1, labels[:, None], -torch.inf).logsumexp(1)

    def in_groups(self, function: Callable[..., Tensor], rows_each: int, *tensors: Tensor) -> Tensor:
        """Call `function` on groups of samples that fit the budget.

        Rounding in a model depends on the batch's size, and later steps that rank or iterate would amplify that. So
        the last group is padded to the size of the others. On small rows, the model runs in double precision instead.
        """
        inputs = tensors[0]
        features = self._features(inputs)
        fitting = max(1, min(self.budget(inputs) // rows_each, features.chunk))
        size = 2 ** (fitting.bit_length() - 1)  # divides the chunk, so that only a run's last group is padded
        results = []
        for start in range(0, len(inputs), size):
            real = min(size, len(inputs) - start)
            index = torch.arange(start, start + (real if features.small_rows else size)).clamp(max=len(inputs) - 1)
            with self.meter.counting(real / len(index)):  # padding isn't counted
                results.append(function(*(tensor[index] for tensor in tensors))[:real].detach())
        return torch.cat(results)


def _decoding(ways: dict[str, Callable[[], nn.Module]], features: FeatureSpace) -> dict[str, Callable[[], nn.Module]]:
    if not features.is_coded:
        return ways
    name, way = next(iter(ways.items()))  # the others differ in which numbers they hand over
    return {name: partial(decoding, way, features.decode)}


def pick(values: Tensor, labels: Tensor) -> Tensor:
    """(N, ..., outputs) and (N,) -> (N, ...): each sample's own output."""
    index = labels.view(-1, *[1] * (values.ndim - 1)).expand(*values.shape[:-1], 1)
    return values.gather(-1, index)[..., 0]
