"""Metrics that compare a map with the model's response to random perturbations, which all methods share."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seann.basics.seeds import generator
from seann.config.limits import Draws
from seann.config.schema import ProperShare
from seann.features.values import ValueSpace
from seann.metrics.base import BuiltIn
from seann.metrics.batch import Batch, Explained
from seann.models.masking import drops, random_subsets
from seann.models.predictor import pick

Several = Annotated[Draws, Field(ge=3)]


def removals(batch: Batch, draws: int, share: float) -> tuple[Tensor, Tensor]:
    """Random subsets (N, draws, n), and the fall in the target's logit (N, draws) when each is removed."""

    def compute() -> tuple[Tensor, Tensor]:
        subsets = random_subsets(batch.seeds, batch.features.n, draws, share, "subsets").to(batch.inputs.device)
        return subsets.double(), drops(batch.model, batch.features, batch.inputs, batch.labels, subsets)

    return batch.once(("removals", draws, share), compute)


def shifts(batch: Batch, draws: int, scale: float) -> tuple[Tensor, Tensor]:
    """Gaussian shifts of the features (N, draws, n), and the fall in the logit when each is subtracted."""

    def compute() -> tuple[Tensor, Tensor]:
        normal = [generator(seed, "shifts").normal(0, scale, (draws, batch.features.n)) for seed in batch.seeds]
        features = batch.features.as_a(ValueSpace)
        moves = torch.from_numpy(np.stack(normal)).to(batch.inputs) * features.takes_noise(batch.inputs)
        logits = [batch.logits(batch.inputs - features.spread(move)) for move in moves.unbind(1)]
        return moves.double(), pick(batch.clean[:, None] - torch.stack(logits, 1), batch.labels).double()

    return batch.once(("shifts", draws, scale), compute)


def correlation(a: Tensor, b: Tensor) -> Tensor:
    """Pearson's, along the last axis. NaN where either side is constant up to rounding."""
    centred = [side - side.mean(-1, keepdim=True) for side in (a, b)]
    norms = [side.norm(dim=-1) for side in centred]
    varies = (norms[0] > 1e-9 * a.norm(dim=-1)) & (norms[1] > 1e-9 * b.norm(dim=-1))
    return ((centred[0] * centred[1]).sum(-1) / (norms[0] * norms[1])).where(varies, torch.nan)


class FaithfulnessCorrelation(BuiltIn):
    def get_faithfulness_correlation(
        self, attributions: Tensor, explained: Explained, draws: Several = 100, share: ProperShare = 0.2
    ) -> Tensor:
        subsets, falls = removals(explained.batch, draws, share)
        return correlation((subsets @ attributions.double()[..., None])[..., 0], falls)


class Infidelity(BuiltIn):
    def get_infidelity(
        self,
        attributions: Tensor,
        explained: Explained,
        draws: Several = 100,
        share: ProperShare = 0.2,
        perturbation: Literal["removal", "noise"] = "removal",
    ) -> Tensor:
        moves, falls = (removals if perturbation == "removal" else shifts)(explained.batch, draws, share)
        predicted = (moves @ attributions.double()[..., None])[..., 0]
        scale = (predicted * falls).sum(1, keepdim=True) / predicted.square().sum(1, keepdim=True)
        return (scale * predicted - falls).square().mean(1)
