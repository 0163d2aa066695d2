"""Agreement with a mask or box, place by place. Where cells are uneven, a cell's value is shared among its places."""

import torch
from torch import Tensor

from seann.metrics.base import BuiltIn
from seann.metrics.batch import Explained


class Localisation(BuiltIn):
    needs = ("masks",)


def _cells(explained: Explained) -> tuple[Tensor, Tensor, Tensor]:
    """Each cell's value at one place (N, n), its places inside the mask (N, n), and all its places (n,)."""
    features, masks = explained.batch.features, explained.batch.masks
    assert masks is not None
    return features.density(explained.maps), features.inside(masks), features.sizes(masks)


def _where_defined(values: Tensor, maps: Tensor, inside: Tensor) -> Tensor:
    """NaN for an empty mask, and for a map that is constant or nowhere positive, which points at nothing."""
    return values.where(inside.any(1) & (maps.amax(1) > maps.amin(1).clamp(min=0)), torch.nan)


class PointingGame(Localisation):
    def get_pointing_game(self, attributions: Tensor, explained: Explained) -> Tensor:
        density, inside, sizes = _cells(explained)
        # All places of the best cell tie, so this is the chance that one of them hits.
        return _where_defined((inside / sizes * (explained.batch.ranks(density) == 0)).sum(1), attributions, inside)


def relevance_mass(explained: Explained) -> Tensor:
    density, inside, sizes = _cells(explained)
    positive = density.double().clamp(min=0)
    return _where_defined((positive * inside).sum(1) / (positive @ sizes), explained.maps, inside)


class RelevanceMass(Localisation):
    def get_relevance_mass(self, _: Tensor, explained: Explained) -> Tensor:
        return relevance_mass(explained)


class Jaccard(Localisation):
    def get_jaccard(self, attributions: Tensor, explained: Explained) -> Tensor:
        density, inside, sizes = _cells(explained)
        area, order = inside.sum(1), explained.batch.ranks(density).argsort(1)
        # As many of the best places as the mask has; the last cell counts in part.
        taken = ((area[:, None] - sizes[order].cumsum(1)) / sizes[order] + 1).clamp(0, 1)
        shared = (taken * inside.gather(1, order)).sum(1)
        return _where_defined(shared / (2 * area - shared), attributions, inside)


def mask_auc(explained: Explained) -> Tensor:
    density, inside, sizes = _cells(explained)
    levels, order = density.sort()
    inside, outside = inside.gather(1, order), (sizes - inside).gather(1, order)
    # For each cell, the places outside the mask that lie lower, and half of those that tie with it.
    counted = torch.nn.functional.pad(outside.cumsum(1), (1, 0))
    lower, not_higher = (counted.gather(1, torch.searchsorted(levels, levels, side=side)) for side in ("left", "right"))
    wins = (inside * (lower + not_higher) / 2).sum(1)
    return _where_defined(wins / (inside.sum(1) * outside.sum(1)), explained.maps, inside)


class MaskAuc(Localisation):
    def get_mask_auc(self, _: Tensor, explained: Explained) -> Tensor:
        return mask_auc(explained)
