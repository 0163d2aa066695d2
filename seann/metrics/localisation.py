"""Agreement with a mask or box, pixel by pixel."""

import torch
from torch import Tensor

from seann.metrics.base import BuiltIn
from seann.metrics.trial import Subject


class Localisation(BuiltIn):
    needs = ("images", "masks")


def _overlap(subject: Subject) -> tuple[Tensor, Tensor]:
    """Each cell's pixels inside the mask (N, n), and all its pixels (n,)."""
    trial = subject.trial
    assert trial.masks is not None
    return trial.features.total(trial.masks[:, None]), trial.features.owner.flatten().bincount().double()


def _where_defined(values: Tensor, maps: Tensor, inside: Tensor) -> Tensor:
    """NaN for an empty mask, and for a map that is constant or nowhere positive, which points at nothing."""
    return values.where(inside.any(1) & (maps.amax(1) > maps.amin(1).clamp(min=0)), torch.nan)


class PointingGame(Localisation):
    def get_pointing_game(self, attributions: Tensor, subject: Subject) -> Tensor:
        inside, sizes = _overlap(subject)
        # All pixels of the best cell tie, so this is the chance that one of them hits.
        return _where_defined((inside / sizes * (subject.ranks == 0)).sum(1), attributions, inside)


class RelevanceMass(Localisation):
    def get_relevance_mass(self, attributions: Tensor, subject: Subject) -> Tensor:
        inside, sizes = _overlap(subject)
        positive = attributions.double().clamp(min=0)
        return _where_defined((positive * inside).sum(1) / (positive @ sizes), attributions, inside)


class Jaccard(Localisation):
    def get_jaccard(self, attributions: Tensor, subject: Subject) -> Tensor:
        inside, sizes = _overlap(subject)
        area, order = inside.sum(1), subject.ranks.argsort(1)
        # As many of the best pixels as the mask has; the last cell counts in part.
        taken = ((area[:, None] - sizes[order].cumsum(1)) / sizes[order] + 1).clamp(0, 1)
        shared = (taken * inside.gather(1, order)).sum(1)
        return _where_defined(shared / (2 * area - shared), attributions, inside)
