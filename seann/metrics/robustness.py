"""Metrics that explain again, with a changed input or a changed model."""

import copy
from functools import partial

import numpy as np
import torch
from pydantic import PositiveFloat
from scipy.stats import rankdata
from torch import Tensor

from seann.basics.seeds import generator
from seann.config.limits import Draws
from seann.features.values import ValueSpace
from seann.metrics.base import BuiltIn
from seann.metrics.batch import Batch, Explained
from seann.metrics.subsets import correlation
from seann.models.predictor import Predictor


def nudged(batch: Batch, draw: int, radius: float) -> Tensor:
    """The inputs plus uniform noise within `radius`."""
    shape, features = batch.inputs.shape[1:], batch.features.as_a(ValueSpace)
    noise = np.stack([generator(seed, f"sensitivity {draw}").uniform(-radius, radius, shape) for seed in batch.seeds])
    return batch.inputs + torch.from_numpy(noise).to(batch.inputs) * features.spread(features.takes_noise(batch.inputs))


def randomised(model: Predictor, seed: int) -> Predictor:
    """A copy in which every matrix and kernel is drawn anew, with mean zero and the spread that it had.

    Keeping the spread keeps the activations alive, where a fresh initialisation under trained batch norms
    can give a constant output and so no map at all.
    """
    network = copy.deepcopy(model.network)
    rng = generator(seed, "randomisation")
    for weight in network.parameters():
        if weight.ndim > 1:
            draws = torch.from_numpy(rng.standard_normal(weight.shape, np.float32)).to(weight)
            weight.copy_(draws * weight.square().mean().sqrt())
    return model.around(network)


class Sensitivity(BuiltIn):
    needs = ("values",)

    def get_sensitivity(
        self, attributions: Tensor, explained: Explained, draws: Draws = 5, radius: PositiveFloat = 0.02
    ) -> Tensor:
        batch, changes = explained.batch, []
        if not batch.features.as_a(ValueSpace).takes_noise(batch.inputs).any():
            return torch.full((len(attributions),), torch.nan)
        for draw in range(draws):
            again = partial(batch.explain_again, batch.model, nudged(batch, draw, radius), batch.labels)
            maps = batch.once(("sensitivity", draw, radius), again)(explained.name)
            if maps is None:
                return torch.full((len(attributions),), torch.nan)
            changes.append((maps.double() - attributions).norm(dim=1))
        varies = attributions.amax(1) > attributions.amin(1)
        return (torch.stack(changes).amax(0) / attributions.double().norm(dim=1)).where(varies, torch.nan)


class Randomisation(BuiltIn):
    needs = ("weights",)
    _random: Predictor | None = None

    def get_randomisation(self, attributions: Tensor, explained: Explained) -> Tensor:
        batch = explained.batch
        self._random = self._random or randomised(batch.model, batch.seed)
        again = partial(batch.explain_again, self._random, batch.inputs, batch.labels)
        maps = batch.once("randomisation", again)(explained.name)
        if maps is None:
            return torch.full((len(attributions),), torch.nan)
        return correlation(*(torch.from_numpy(rankdata(side.cpu(), axis=1)) for side in (attributions, maps)))
