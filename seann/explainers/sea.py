"""SEA-NN as a function of heatmaps, and as an ensemble."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.scaling import rescale
from seann.config.limits import MOST_FEATURES
from seann.config.schema import validate
from seann.explainers.base import GeneralEnsemble
from seann.features.given import checked
from seann.submodular.fitting import attribute, fit_all
from seann.submodular.settings import Settings


def ensemble(heatmaps: Any, **settings: Any) -> Tensor:
    """Heatmaps (N, M, *grid), a tensor or an array -> SEA-NN's maps (N, *grid), each scaled to 0..1.

    Signs are dropped, and each heatmap is scaled to 0..1 first. docs/method.md lists the settings.
    """
    chosen = validate(Settings, settings)
    given = checked(heatmaps, "heatmaps", torch.device("cpu"))
    if given.ndim < 3:
        raise InputError(f"heatmaps have shape {tuple(given.shape)}; expected (samples, heatmaps, *grid)")
    if given.shape[2:].numel() > MOST_FEATURES:
        raise InputError(f"heatmaps have {given.shape[2:].numel():,} features; pool them to {MOST_FEATURES:,} or fewer")
    scaled = rescale(given.flatten(2).double().abs().numpy())
    maps = np.empty_like(scaled[:, 0])
    for rows, dsf in fit_all(scaled, chosen):
        maps[rows] = attribute(dsf, scaled[rows])
    dtype = torch.float64 if given.dtype == torch.float64 else torch.float32
    device = heatmaps.device if isinstance(heatmaps, Tensor) else None
    return torch.from_numpy(maps).unflatten(1, given.shape[2:]).to(device, dtype)


class SEA(GeneralEnsemble):
    """The published method. Its params are the settings of `ensemble`."""

    batched = True

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        validate(Settings, params)
        return ()

    def init_ensemble(self, **settings: Any) -> None:
        self.settings = {"seed": self.context.seed, **settings}

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        return ensemble(heatmaps, **self.settings)
