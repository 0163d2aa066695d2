"""Ask a model about samples with some of their features removed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace
from seann.models.predictor import Predictor, pick


def over_draws(logits: Tensor, removals: int) -> Tensor:
    """(removals * draws, outputs) -> (removals, outputs): the mean over the rows that each removal has become."""
    return logits if len(logits) == removals else logits.unflatten(0, (removals, -1)).mean(1)


@torch.no_grad()
def masked_logits(
    model: Predictor, features: FeatureSpace, inputs: Tensor, owners: Tensor, gone: Tensor, fills: Tensor | None = None
) -> Tensor:
    """(R, outputs) for R removals: number r is sample `owners[r]` without the features `gone[r]` (R, n)."""
    size, fast, parts = max(1, model.budget(inputs) // features.draws), model.fast(inputs), []
    for samples, own in zip(owners.split(size), gone.split(size), strict=True):
        rows = features.remove(inputs[samples], own, None if fills is None else fills[samples])
        parts.append(over_draws(fast(rows), len(samples)))
    return torch.cat(parts)


def random_subsets(seeds: list[int], n: int, count: int, share: float, purpose: str) -> Tensor:
    """(N, count, n) booleans: for each sample, `count` subsets that each hold `share` of the features."""
    size = max(1, round(share * n))
    subsets = np.zeros((len(seeds), count, n), bool)
    for sample, seed in zip(subsets, seeds, strict=True):
        draws = generator(seed, purpose).random((count, n))
        sample[:] = draws <= np.partition(draws, size - 1, axis=1)[:, size - 1, None]
    return torch.from_numpy(subsets)


@torch.no_grad()
def drops(model: Predictor, features: FeatureSpace, inputs: Tensor, labels: Tensor, subsets: Tensor) -> Tensor:
    """(N, count): how far the target's logit falls when each of `subsets` (N, count, n) is removed."""
    samples, count, n = subsets.shape
    owners = torch.arange(samples, device=inputs.device).repeat_interleave(count)
    logits = masked_logits(model, features, inputs, owners, subsets.reshape(-1, n))
    clean = model.fast(inputs)(inputs)
    return pick(clean[:, None] - logits.view(samples, count, -1), labels).double()


@torch.no_grad()
def losses_along(
    model: Predictor, features: FeatureSpace, inputs: Tensor, labels: Tensor, places: Tensor, sizes: Sequence[int]
) -> Tensor:
    """(N, len(sizes)): what goes with each sample's first features by `places` (N, n).

    That is a share of the target's probability, or how far a regression's prediction moves.
    """
    owners = torch.arange(len(inputs), device=inputs.device).repeat_interleave(len(sizes))
    gone = places[:, None] < places.new_tensor(sizes)[:, None]
    logits = masked_logits(model, features, inputs, owners, gone.flatten(0, 1)).unflatten(0, (len(inputs), -1))
    clean = model.fast(inputs)(inputs)[:, None].double()
    whole, left = (model.response(own, labels, clean) for own in (clean, logits.double()))
    return whole - left if model.task == "regression" else 1 - left / whole
