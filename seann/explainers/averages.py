"""The ensembles that SEA-NN is compared with."""

from typing import Any

import numpy as np
from pydantic import PositiveFloat
from torch import Tensor
lazy from scipy.optimize import nnls

from seann.config.limits import Draws
from seann.config.schema import ProperShare
from seann.explainers.base import GeneralEnsemble
from seann.models.masking import drops, random_subsets


class Mean(GeneralEnsemble):
    batched = True

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        return heatmaps.mean(1)


class Variance(GeneralEnsemble):
    """mean / (standard deviation + epsilon), which favours features that the maps agree on (Rieger and Hansen)."""

    batched = True

    def init_ensemble(self, epsilon: PositiveFloat = 0.1) -> None:
        self.epsilon = epsilon

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        return heatmaps.mean(1) / (heatmaps.std(1, correction=0) + self.epsilon)


class Optimised(GeneralEnsemble):
    """For each sample, the convex weights with the lowest infidelity (Decker et al., ICML 2024)."""

    optimises = ("infidelity", "faithfulness_correlation")
    batched = True

    def init_ensemble(self, masks: Draws = 100, share: ProperShare = 0.2) -> None:
        self.masks, self.share = masks, share

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        inputs, maps = kwargs["inputs"], heatmaps.flatten(2).double()
        features = self.features(inputs)
        # A stream of its own, so that the metrics don't score it on the masks that it was fitted to.
        subsets = random_subsets(self.seeds(inputs), features.n, self.masks, self.share, "optimised").to(maps.device)
        falls = drops(self.model, features, inputs, kwargs["label"], subsets).cpu().numpy()
        weights = [
            convex_weights((subset.double() @ sample.T).cpu().numpy(), fall)
            for subset, sample, fall in zip(subsets, maps, falls, strict=True)
        ]
        return (maps.new_tensor(np.stack(weights))[..., None] * maps).sum(1)


def convex_weights(predicted: np.ndarray, falls: np.ndarray) -> np.ndarray:
    """The w on the simplex, (M,), for which a positive multiple of `predicted @ w` comes closest to `falls`.

    With the scale free this is non-negative least squares. Where no map predicts a fall, the weights are equal.
    """
    if not np.isfinite(falls).all():  # the model failed on this sample
        return np.full(predicted.shape[1], np.nan)
    weights = nnls(predicted, falls)[0]
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
