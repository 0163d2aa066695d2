"""The one way that explainers and metrics call a model."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seann.errors import InputError
from seann.grid import chunk_size
from seann.models.outputs import logits_of
from seann.models.rewrite import rewritten


@dataclass
class Meter:
    """Counts the rows that pass through a model."""

    rows: float = 0


class Predictor(nn.Module):
    """A frozen model in evaluation mode that returns (N, classes) logits, or (N, 1) for a regression.

    Other attributes are the wrapped network's, so `predictor.layer4` works.
    """

    def __init__(
        self, network: nn.Module, task: str = "classification", rows: int | None = None, output: str | None = None
    ) -> None:
        super().__init__()
        if task not in ("classification", "regression"):
            raise InputError(f"task is classification or regression, not {task!r}")
        self.network = network.eval()
        for parameter in network.parameters():  # one by one, which TorchScript allows too
            parameter.requires_grad_(False)
        self.task, self.row_limit, self.output_key = task, rows, output
        self.meter = Meter()
        # Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise it hands each
        # pass's activations back to the kernel, and faulting them in again takes a third of a small model's time.
        np.empty(32_000_000, np.uint8)
        self._fast: dict[tuple[int, ...], Predictor] = {}
        self.eval()

    @classmethod
    def of(cls, model: Any, task: str = "classification", rows: int | None = None, output: str | None = None) -> Any:
        """Wrap a copy of a torch model, or wrap a scikit-learn estimator or a function, leaving it as it was."""
        if isinstance(model, Predictor):
            return model
        with torch.no_grad():  # or TorchScript's copy stays tied to the original's parameters
            network = copy.deepcopy(model) if isinstance(model, nn.Module) else Foreign(model, task)
        return cls(network, task, rows, output)

    def around(self, network: nn.Module) -> "Predictor":
        """Another network with this one's settings, counted on the same meter."""
        other = Predictor(network, self.task, self.row_limit, self.output_key)
        other.meter = self.meter
        return other

    def fast(self, inputs: Tensor) -> "Predictor":
        """The same function of `inputs`, with the same gradient, but with other layers inside."""
        shape = tuple(inputs.shape[1:])
        if shape not in self._fast:
            self._fast[shape] = self.around(rewritten(self.network, inputs, self.logits))
        return self._fast[shape]

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            if name.startswith("_") or name == "network":
                raise
            return getattr(self.network, name)

    def place(self, inputs: Tensor) -> Tensor:
        """Move `inputs` to the model's device and precision."""
        inputs = inputs.contiguous()  # random draws and rounding follow the layout in memory
        for tensor in chain(self.parameters(), self.buffers()):
            if tensor.is_floating_point():
                return inputs.to(tensor.device, tensor.dtype)
        return inputs if inputs.is_floating_point() else inputs.float()

    def budget(self, inputs: Tensor) -> int:
        """The most rows in one pass. Unless set, about what fits a CPU's cache, or keeps a GPU busy."""
        if self.row_limit:
            return self.row_limit
        size = inputs.shape[1:].numel()
        return min(4096, max(4, 80_000 // size) * (16 if inputs.is_cuda else 1))

    def forward(self, inputs: Tensor) -> Tensor:
        self.meter.rows += len(inputs)
        parts = [self.logits(self.network, part) for part in inputs.split(self.budget(inputs))]
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def logits(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """One uncounted pass through `network`, this one's or a copy of it."""
        return logits_of(network, inputs, self.task, self.output_key)

    @torch.no_grad()
    def targets(self, inputs: Tensor, target: Any = None) -> Tensor:
        """(N,) class indices: the predicted ones for None, or `target` checked against the model's outputs."""
        logits = self(inputs if target is None else inputs[:1])
        if target is None or self.task == "regression":
            return logits.argmax(1).expand(len(inputs))
        given = torch.as_tensor(target, device=inputs.device).flatten()
        classes = logits.shape[1]
        if len(given) not in (1, len(inputs)) or not ((given >= 0) & (given < classes) & (given % 1 == 0)).all():
            raise InputError(
                f"target must be a class from 0 to {classes - 1}, or one for each of {len(inputs)} samples"
            )
        return given.long().expand(len(inputs))

    def response(self, logits: Tensor, labels: Tensor, clean: Tensor) -> Tensor:
        """How much of a prediction is left: the target's probability, or minus the distance from `clean`."""
        if self.task == "regression":
            return -(logits - clean).abs()[..., 0]
        return pick(logits.softmax(-1), labels)

    def in_groups(self, function: Callable[..., Tensor], rows_each: int, *tensors: Tensor) -> Tensor:
        """Call `function` on groups of samples that fit the budget, the last one padded to the same size.

        Rounding in a model depends on the batch's size. With one size, a sample gets the same bits in any
        batch, so that later steps that rank or iterate have no difference to amplify.
        """
        inputs = tensors[0]
        fitting = max(1, min(self.budget(inputs) // rows_each, chunk_size(inputs.shape[1:])))
        size = 2 ** (fitting.bit_length() - 1)  # divides the chunk, so that only a run's last group is padded
        results = []
        for start in range(0, len(inputs), size):
            real = min(size, len(inputs) - start)
            index = torch.arange(start, start + size).clamp(max=len(inputs) - 1)
            before = self.meter.rows
            results.append(function(*(tensor[index] for tensor in tensors))[:real].detach())
            self.meter.rows = before + (self.meter.rows - before) * real / size
        return torch.cat(results)


class Foreign(nn.Module):
    """A scikit-learn estimator, or a function of tensors, as a module."""

    def __init__(self, model: Any, task: str) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, inputs: Tensor) -> Any:
        if has_gradients(self.model):
            return self.model(inputs)
        rows = inputs.detach().cpu().double().numpy()
        if self.task == "regression":
            return inputs.new_tensor(self.model.predict(rows))
        if hasattr(self.model, "predict_proba"):
            return inputs.new_tensor(self.model.predict_proba(rows)).clamp(min=1e-6).log()
        return inputs.new_tensor(self.model.decision_function(rows))


def has_gradients(model: Any) -> bool:
    """False for an estimator, however it is wrapped. A torch module may have a `predict` method too."""
    if isinstance(model, (Predictor, Foreign)):
        return has_gradients(model.network if isinstance(model, Predictor) else model.model)
    return isinstance(model, nn.Module) or not hasattr(model, "predict")


def pick(values: Tensor, labels: Tensor) -> Tensor:
    """(N, ..., classes) and (N,) -> (N, ...): each sample's own class."""
    index = labels.view(-1, *[1] * (values.ndim - 1)).expand(*values.shape[:-1], 1)
    return values.gather(-1, index)[..., 0]
