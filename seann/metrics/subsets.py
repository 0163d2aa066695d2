"""Metrics that compare a map with the model's response to random perturbations, which all methods share."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from seann.limits import Draws
from seann.metrics.base import BuiltIn
from seann.metrics.trial import Subject, Trial
from seann.models.masking import drops, random_subsets
from seann.models.predictor import pick
from seann.schema import ProperShare
from seann.seeds import generator

Several = Annotated[Draws, Field(ge=3)]


def removals(trial: Trial, draws: int, share: float) -> tuple[Tensor, Tensor]:
    """Random subsets (N, draws, n), and the fall in the target's logit (N, draws) when each is removed."""

    def compute() -> tuple[Tensor, Tensor]:
        subsets = random_subsets(trial.seeds, trial.features.n, draws, share, "subsets").to(trial.inputs.device)
        return subsets.double(), drops(trial.model, trial.features, trial.inputs, trial.labels, subsets)

    return trial.once(("removals", draws, share), compute)


def shifts(trial: Trial, draws: int, scale: float) -> tuple[Tensor, Tensor]:
    """Gaussian shifts of the features (N, draws, n), and the fall in the logit when each is subtracted."""

    def compute() -> tuple[Tensor, Tensor]:
        normal = [generator(seed, "shifts").normal(0, scale, (draws, trial.features.n)) for seed in trial.seeds]
        moves = torch.from_numpy(np.stack(normal)).to(trial.inputs)
        logits = [trial.logits(trial.inputs - trial.features.spread(move)) for move in moves.unbind(1)]
        return moves.double(), pick(trial.clean[:, None] - torch.stack(logits, 1), trial.labels).double()

    return trial.once(("shifts", draws, scale), compute)


def correlation(a: Tensor, b: Tensor) -> Tensor:
    """Pearson's, along the last axis. NaN where either side is constant up to rounding."""
    centred = [side - side.mean(-1, keepdim=True) for side in (a, b)]
    norms = [side.norm(dim=-1) for side in centred]
    varies = (norms[0] > 1e-9 * a.norm(dim=-1)) & (norms[1] > 1e-9 * b.norm(dim=-1))
    return ((centred[0] * centred[1]).sum(-1) / (norms[0] * norms[1])).where(varies, torch.nan)


class FaithfulnessCorrelation(BuiltIn):
    def get_faithfulness_correlation(
        self, attributions: Tensor, subject: Subject, draws: Several = 100, share: ProperShare = 0.2
    ) -> Tensor:
        subsets, falls = removals(subject.trial, draws, share)
        return correlation((subsets @ attributions.double()[..., None])[..., 0], falls)


class Infidelity(BuiltIn):
    def get_infidelity(
        self,
        attributions: Tensor,
        subject: Subject,
        draws: Several = 100,
        share: ProperShare = 0.2,
        perturbation: Literal["removal", "noise"] = "removal",
    ) -> Tensor:
        moves, falls = (removals if perturbation == "removal" else shifts)(subject.trial, draws, share)
        predicted = (moves @ attributions.double()[..., None])[..., 0]
        scale = (predicted * falls).sum(1, keepdim=True) / predicted.square().sum(1, keepdim=True)
        return (scale * predicted - falls).square().mean(1)
