"""How far to trust a map: what the model says without its top features, and without as many random ones."""

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace
from seann.models.masking import masked_logits, random_subsets
from seann.models.predictor import Predictor, pick

SHARE = 0.05
_RANDOM_SETS = 3  # or one, where each removal is a mean over several rows already


def removal_test(
    model: Predictor, space: FeatureSpace, inputs: Tensor, labels: Tensor, maps: Tensor, seed: int
) -> np.ndarray:
    """(N, 3): how many features are removed, and the target's outcome without the top ones and without random ones."""
    found = np.empty((len(inputs), 3))
    for samples, features in space.groups(inputs):
        own, seeds = maps[samples, : features.n], features.seeds(inputs[samples], seed)
        count, sets = max(1, round(SHARE * features.n)), _RANDOM_SETS if features.draws == 1 else 1
        at_random = random_subsets(seeds, features.n, sets, SHARE, "trust").to(own.device)
        ties = np.stack([generator(own_seed, "trust ties").random(features.n) for own_seed in seeds])
        strength = (own.abs() if model.task == "regression" else own).cpu().numpy()
        top = torch.from_numpy(np.lexsort((ties, -strength)).argsort(1) < count).to(own.device)
        gone, owners = torch.cat([top[:, None], at_random], 1), samples.repeat_interleave(1 + sets)
        logits = masked_logits(model, features, inputs, owners, gone.flatten(0, 1)).unflatten(0, gone.shape[:2])
        left = pick(model.outcomes(logits.double()), labels[samples]).cpu().numpy()
        found[samples.tolist()] = np.stack([np.full(len(left), count), left[:, 0], left[:, 1:].mean(1)], 1)
    return found
