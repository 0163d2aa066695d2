"""Ask a model about inputs with some of their features replaced."""

import numpy as np
import torch
from torch import Tensor

from seann.grid import Features
from seann.models.predictor import Predictor, pick
from seann.seeds import generator


@torch.no_grad()
def masked_logits(
    model: Predictor, features: Features, inputs: Tensor, fills: Tensor, owners: Tensor, removed: Tensor
) -> Tensor:
    """(R, classes) for R rows: row r is sample `owners[r]`, with the features `removed[r]` (R, n) from `fills`."""
    size = model.budget(inputs)
    fast = model.fast(inputs)
    parts = zip(owners.split(size), removed.split(size), strict=True)
    return torch.cat([fast(torch.where(features.spread(gone), fills[rows], inputs[rows])) for rows, gone in parts])


def random_subsets(seeds: list[int], n: int, count: int, share: float, purpose: str) -> Tensor:
    """(N, count, n) booleans: for each sample, `count` subsets that each hold `share` of the features."""
    size = max(1, round(share * n))
    subsets = np.zeros((len(seeds), count, n), bool)
    for sample, seed in zip(subsets, seeds, strict=True):
        draws = generator(seed, purpose).random((count, n))
        sample[:] = draws <= np.partition(draws, size - 1, axis=1)[:, size - 1, None]
    return torch.from_numpy(subsets)


@torch.no_grad()
def drops(model: Predictor, features: Features, inputs: Tensor, labels: Tensor, subsets: Tensor) -> Tensor:
    """(N, count): how far the target's logit falls when each of `subsets` (N, count, n) is set to zero."""
    samples, count, n = subsets.shape
    owners = torch.arange(samples, device=inputs.device).repeat_interleave(count)
    logits = masked_logits(model, features, inputs, torch.zeros_like(inputs), owners, subsets.reshape(-1, n))
    clean = model.fast(inputs)(inputs)
    return pick(clean[:, None] - logits.view(samples, count, -1), labels).double()


def noise_like(inputs: Tensor, features: Features, seeds: list[int], purpose: str) -> Tensor:
    """Uniform noise over each sample's range of values."""
    noise = []
    for sample, seed in zip(inputs, seeds, strict=True):
        low, high = features.value_range(sample)
        draws = torch.from_numpy(generator(seed, purpose).random(sample.shape, np.float32)).to(sample)
        noise.append(low + (high - low) * draws)
    return torch.stack(noise)


def blur(images: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur of the last two axes, `sigma` pixels wide, renormalised at the borders."""

    def kernel(size: int) -> Tensor:
        positions = torch.arange(size).to(images)
        return (-((positions[:, None] - positions) / sigma).square() / 2).clamp(min=-40).softmax(1)

    return kernel(images.shape[-2]) @ images @ kernel(images.shape[-1]).T
