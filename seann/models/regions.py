"""Find the features that many samples' maps share, and ask the model what they do."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace
from seann.models.masking import masked_logits
from seann.models.predictor import Predictor

_FEWEST = 3  # samples that can be said to share anything


class Sharing(NamedTuple):
    """What counts as shared."""

    top: float  # the share of a sample's features that are its best
    least: float  # the share of the samples that must have a feature among those
    most: int  # features in a region


class Region(NamedTuple):
    names: list[str]
    shared_by: float  # the share of the samples that have its first feature among their best


@dataclass
class Tally:
    """How often each feature is among a sample's best. Features are known by name, so that words count too."""

    sharing: Sharing
    samples: int = 0
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, names: Sequence[str], values: np.ndarray) -> None:
        best = np.argsort(-values[: len(names)], kind="stable")[: math.ceil(self.sharing.top * len(names))]
        self.counts.update({names[place] for place in best if values[place] > 0})
        self.samples += 1

    def region(self) -> Region | None:
        enough = max(_FEWEST, self.sharing.least * self.samples)
        shared = sorted((-count, name) for name, count in self.counts.items() if count >= enough)[: self.sharing.most]
        return Region([name for _, name in shared], -shared[0][0] / self.samples) if shared else None


class Selection(NamedTuple):
    """(N, n) booleans."""

    region: Tensor
    elsewhere: Tensor  # the same shape at a random place: a control


def selected(features: FeatureSpace, inputs: Tensor, names: Sequence[str], seed: int) -> Selection:
    wanted, found = set(names), np.zeros((2, len(inputs), features.n), bool)
    for row, (own, own_seed) in enumerate(zip(features.names(inputs), features.seeds(inputs, seed), strict=True)):
        inside = np.array([name in wanted for name in own])
        shift = generator(own_seed, "elsewhere").integers(1, max(2, len(own)))
        found[:, row, : len(own)] = inside, np.roll(inside, shift)
    return Selection(*torch.from_numpy(found).to(inputs.device))


def changed_logits(
    model: Predictor, features: FeatureSpace, inputs: Tensor, gone: Tensor, donors: Tensor | None = None
) -> np.ndarray:
    """(N, outputs), with the features `gone` (N, n) removed or, with `donors`, taken from those samples in turn."""
    rows = torch.arange(len(inputs), device=inputs.device)
    fills = None if donors is None else donors[rows % len(donors)]
    return masked_logits(model, features, inputs, rows, gone, fills).cpu().numpy()
