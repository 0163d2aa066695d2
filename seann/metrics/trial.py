"""One batch of samples under test. It holds whatever metrics and methods can share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from seann.grid import Features
from seann.models.masking import blur, masked_logits, noise_like
from seann.models.predictor import Predictor
from seann.seeds import generator, sample_seeds

Fill = Literal["baseline", "blur", "noise"]
# (model, inputs, labels) -> a function from a method's name to its maps (N, n), or None if it can't explain again
Repeat = Callable[[Predictor, Tensor, Tensor], Callable[[str], Tensor | None]]


def blur_width(size: Sequence[int]) -> float:
    """5% of the shorter side. Less than a pixel would remove nothing, so then 5% of the longer, and at least one."""
    return 0.05 * min(size) if min(size) >= 20 else max(1, 0.05 * max(size))


@dataclass
class Trial:
    model: Predictor
    features: Features
    inputs: Tensor
    labels: Tensor
    ids: Sequence[str]
    seed: int
    repeat: Repeat
    masks: Tensor | None = None  # (N, H, W) booleans
    memory: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    @cached_property
    def seeds(self) -> list[int]:
        return sample_seeds(self.inputs, self.seed)

    @cached_property
    def clean(self) -> Tensor:
        """(N, classes) logits of the inputs as they are."""
        return self.logits(self.inputs)

    @torch.no_grad()
    def logits(self, inputs: Tensor) -> Tensor:
        return self.model.fast(inputs)(inputs)

    def response(self, logits: Tensor) -> Tensor:
        """(N, points, classes) -> (N, points): the target's probability, or its counterpart for a regression."""
        return self.model.response(logits.double(), self.labels, self.clean[:, None].double())

    def shuffle(self, n: int) -> Tensor:
        """(N, n): each sample's own permutation, which breaks ties in every method's map alike."""

        def draw() -> Tensor:
            orders = np.stack([generator(seed, "ties").permutation(n) for seed in self.seeds])
            return torch.from_numpy(orders).to(self.inputs.device)

        return self.once(("shuffle", n), draw)

    def ranks(self, values: Tensor) -> Tensor:
        """(N, n) -> each entry's place, 0 for the highest."""
        shuffle = self.shuffle(values.shape[1])
        order = shuffle.gather(1, values.gather(1, shuffle).argsort(dim=1, descending=True, stable=True))
        return torch.empty_like(order).scatter_(1, order, torch.arange(order.shape[1]).to(order).expand_as(order))

    def fill(self, kind: Fill) -> Tensor:
        """What removed features are replaced by, in the inputs' shape."""
        makers = {
            "baseline": lambda: torch.zeros_like(self.inputs),
            "blur": lambda: blur(self.inputs, blur_width(self.inputs.shape[2:])),
            "noise": lambda: noise_like(self.inputs, self.features, self.seeds, "fill"),
        }
        return self.once(("fill", kind), makers[kind])


@dataclass
class Subject:
    """One method's maps (N, n) in a trial."""

    trial: Trial
    name: str
    maps: Tensor
    curve: Tensor | None = None  # (N, points): left by a metric that has one, for the figures
    _points: dict[Hashable, Tensor] = field(default_factory=dict)

    @cached_property
    def ranks(self) -> Tensor:
        # Moving a regression's output either way is a change, so there the sign says nothing about importance.
        return self.trial.ranks(self.maps.abs() if self.trial.model.task == "regression" else self.maps)

    def logits(self, counts: Sequence[int], kind: Fill, keep: bool) -> Tensor:
        """(N, len(counts), classes), with the best `count` features removed, or with only them kept."""
        missing = sorted({count for count in counts if (kind, keep, count) not in self._points})
        if missing:
            for count, logits in zip(missing, self._compute(missing, kind, keep).unbind(1), strict=True):
                self._points[kind, keep, count] = logits
        return torch.stack([self._points[kind, keep, count] for count in counts], 1)

    def _compute(self, counts: list[int], kind: Fill, keep: bool) -> Tensor:
        trial, fills = self.trial, self.trial.fill(kind)
        visible = trial.once(("visible", kind), lambda: trial.features.total(trial.inputs != fills) > 0)
        removed = (self.ranks[:, None] < self.ranks.new_tensor(counts)[:, None]) ^ keep
        # The sets are nested, so two that change equally many features give the same input. Pass it once.
        changed = (removed & visible[:, None]).sum(2)
        untouched, emptied = changed == 0, changed == visible.sum(1, keepdim=True)
        new = (changed.diff(dim=1, prepend=changed[:, :1] - 1) != 0) & ~untouched & ~emptied
        logits = trial.clean[:, None].repeat(1, len(counts), 1)
        if new.any():
            passed = masked_logits(trial.model, trial.features, trial.inputs, fills, new.nonzero()[:, 0], removed[new])
            logits = passed[(new.flatten().cumsum(0) - 1).view_as(new)]
        if emptied.any():
            logits = logits.where(
                ~emptied[..., None], trial.once(("empty", kind), lambda: trial.logits(fills))[:, None]
            )
        return logits.where(~untouched[..., None], trial.clean[:, None])
