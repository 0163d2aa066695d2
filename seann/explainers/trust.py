"""How far to trust a map: what the model says without its top features, and without as many random ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace
from seann.models.masking import masked_logits
from seann.models.predictor import Predictor, pick

SHARE = 0.05
_RANDOM_SETS = 3  # or one, where a removal is costly or takes several rows


def removal_test(
    model: Predictor, space: FeatureSpace, inputs: Tensor, labels: Tensor, maps: Tensor, least: Sequence[int], seed: int
) -> np.ndarray:
    """(N, 3): how many features are removed, and the target's outcome without the top ones and without random ones.

    A sample loses at `least` so many, since of features that stand in for each other all must go.
    """
    found = np.empty((len(inputs), 3))
    for samples, features in space.groups(inputs):
        sets = 1 if features.draws > 1 or features.is_costly else _RANDOM_SETS
        counts = np.maximum(np.array(least)[samples.tolist()], max(1, round(SHARE * features.n)))
        seeds, own = features.seeds(inputs[samples], seed), maps[samples, : features.n].cpu().numpy()
        draws = np.stack([generator(own_seed, "trust").random((1 + sets, features.n)) for own_seed in seeds])
        orders = draws.argsort(2)
        orders[:, 0] = np.lexsort((draws[:, 0], -(np.abs(own) if model.task == "regression" else own)))
        gone = torch.from_numpy(orders.argsort(2) < counts[:, None, None]).to(inputs.device)
        logits = masked_logits(model, features, inputs, samples.repeat_interleave(1 + sets), gone.flatten(0, 1))
        left = pick(model.outcomes(logits.double()).unflatten(0, gone.shape[:2]), labels[samples]).cpu().numpy()
        found[samples.tolist()] = np.stack([counts, left[:, 0], left[:, 1:].mean(1)], 1)
    return found
