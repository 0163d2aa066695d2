"""A batch of samples that is being scored, and each method's maps of it. They hold whatever metrics can share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace, Fill
from seann.models.masking import masked_logits
from seann.models.predictor import Predictor

MapsByName = Callable[[str], Tensor | None]  # a method's maps (N, n), or None if it can't explain again
Explain = Callable[[Predictor, Tensor, Tensor], MapsByName]  # from a model, inputs and labels


@dataclass
class Batch:
    """Its samples have equally many features."""

    model: Predictor
    features: FeatureSpace
    inputs: Tensor
    labels: Tensor
    ids: Sequence[str]
    masks: Tensor | None  # booleans, as `features.masks` gives them
    seed: int
    explain: Explain
    memory: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def explain_again(self, model: Predictor, inputs: Tensor, labels: Tensor) -> MapsByName:
        padded = self.explain(model, inputs, labels)
        return lambda name: None if (maps := padded(name)) is None else maps[:, : self.features.n]

    @cached_property
    def seeds(self) -> list[int]:
        return self.features.seeds(self.inputs, self.seed)

    @cached_property
    def clean(self) -> Tensor:
        """(N, outputs) logits of the inputs as they are."""
        return self.logits(self.inputs)

    @torch.no_grad()
    def logits(self, inputs: Tensor) -> Tensor:
        return self.model.fast(inputs)(inputs)

    def response(self, logits: Tensor) -> Tensor:
        """(N, points, outputs) -> (N, points): the target's probability, or its counterpart for a regression."""
        return self.model.response(logits.double(), self.labels, self.clean[:, None].double())

    def shuffle(self, n: int) -> Tensor:
        """(N, n): each sample's own permutation, which breaks ties in every method's map alike."""

        def draw() -> Tensor:
            orders = np.stack([generator(seed, "ties").permutation(n) for seed in self.seeds])
            return torch.from_numpy(orders).to(self.inputs.device)

        return self.once(("shuffle", n), draw)

    def ranks(self, values: Tensor) -> Tensor:
        """(N, n) -> each entry's place, 0 for the highest."""
        # Moving a regression's output either way is a change, so there the sign says nothing about importance.
        values = values.abs() if self.model.task == "regression" else values
        shuffle = self.shuffle(values.shape[1])
        order = shuffle.gather(1, values.gather(1, shuffle).argsort(dim=1, descending=True, stable=True))
        return torch.empty_like(order).scatter_(1, order, torch.arange(order.shape[1]).to(order).expand_as(order))

    def fill(self, kind: Fill) -> Tensor | None:
        return self.once(("fill", kind), lambda: self.features.fill(self.inputs, kind, self.seeds))

    def without(self, owners: Tensor, gone: Tensor, kind: Fill) -> Tensor:
        """(R, outputs) logits: number r is of sample `owners[r]` without the features `gone[r]`."""
        return masked_logits(self.model, self.features, self.inputs, owners, gone, self.fill(kind))

    def emptied(self, kind: Fill) -> Tensor:
        """(N, outputs) logits, with every feature removed."""
        samples = torch.arange(len(self.inputs), device=self.inputs.device)
        everything = samples.new_ones(len(samples), self.features.n, dtype=torch.bool)
        return self.once(("emptied", kind), lambda: self.without(samples, everything, kind))

    def removable(self, kind: Fill) -> Tensor:
        """(N, n): the features whose removal changes the input at all."""
        return self.once(("removable", kind), lambda: self.features.changed_by(self.inputs, self.fill(kind)))


@dataclass
class Explained:
    """One method's maps (N, n) of a batch."""

    batch: Batch
    name: str
    maps: Tensor
    curve: Tensor | None = None  # (N, points): left by a metric that has one, for the figures
    _points: dict[Hashable, Tensor] = field(default_factory=dict)

    @cached_property
    def ranks(self) -> Tensor:
        return self.batch.ranks(self.maps)

    def logits(self, counts: Sequence[int], kind: Fill, keep: bool) -> Tensor:
        """(N, len(counts), outputs), with the best `count` features removed, or with only them kept."""
        missing = sorted({count for count in counts if (kind, keep, count) not in self._points})
        if missing:
            for count, logits in zip(missing, self._compute(missing, kind, keep).unbind(1), strict=True):
                self._points[kind, keep, count] = logits
        return torch.stack([self._points[kind, keep, count] for count in counts], 1)

    def _compute(self, counts: list[int], kind: Fill, keep: bool) -> Tensor:
        batch, removable = self.batch, self.batch.removable(kind)
        gone = (self.ranks[:, None] < self.ranks.new_tensor(counts)[:, None]) ^ keep
        # The sets are nested, so two that change equally many features give the same input. Pass it once.
        changed = (gone & removable[:, None]).sum(2)
        untouched, emptied = changed == 0, changed == removable.sum(1, keepdim=True)
        new = (changed.diff(dim=1, prepend=changed[:, :1] - 1) != 0) & ~untouched & ~emptied
        logits = batch.clean[:, None].repeat(1, len(counts), 1)
        if new.any():
            passed = batch.without(new.nonzero()[:, 0], gone[new], kind)
            logits = passed[(new.flatten().cumsum(0) - 1).view_as(new)]
        if emptied.any():
            logits = logits.where(~emptied[..., None], batch.emptied(kind)[:, None])
        return logits.where(~untouched[..., None], batch.clean[:, None])
