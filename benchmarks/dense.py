"""The published algorithm, plainly: torch layers, torch's Adagrad, and every candidate through the whole network.

It shares no code with the package. The benchmarks time it, and the tests compare with it.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn


class Dense(nn.Module):
    def __init__(self, n: int, widths: tuple[int, ...], init: float | tuple[float, float], seed: int = 0) -> None:
        super().__init__()
        low, high = init if isinstance(init, tuple) else (init, init)
        rng = np.random.default_rng(seed)
        self.layers = nn.ModuleList(nn.Linear(a, b, dtype=torch.float64) for a, b in pairwise((n, *widths, 1)))
        for parameter in self.parameters():
            parameter.data = torch.from_numpy(rng.uniform(low, high, parameter.shape))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            x = layer(x)
            x = x.clamp(min=1e-300).sqrt() * (x > 0) if x.requires_grad else x.sqrt()
        return self.layers[-1](x)[..., 0]

    def gains(self, chosen: Tensor, candidates: Tensor) -> Tensor:
        values = self(torch.cat([chosen[None], chosen + candidates]))
        return values[1:] - values[0]

    @torch.no_grad()
    def greedy(self, priority: Tensor, k: int) -> tuple[list[int], list[float]]:
        """Up to `k` picks and their gains. Of equal candidates, the first in `priority` wins."""
        candidates = torch.eye(len(priority), dtype=torch.float64, device=priority.device)[priority]
        chosen, picks, gains = torch.zeros_like(candidates[0]), [], []
        for _ in range(k):
            rises = self.gains(chosen, candidates).masked_fill(chosen[priority] > 0, -1)
            if rises.max() <= 0:
                break
            best = int((rises >= rises.max() * (1 - 1e-15)).nonzero()[0])
            picks.append(int(priority[best]))
            gains.append(float(rises[best]))
            chosen[picks[-1]] = 1
        return picks, gains


def dense_sea(
    heatmaps: Tensor,
    thresholds: tuple[int, ...] = tuple(range(5, 51, 5)),
    epochs: int = 50,
    widths: tuple[int, ...] = (512, 256, 32),
    init: float | tuple[float, float] = 1.0,
    lambdas: tuple[float, float] = (10, 10),
    weight_decay: float = 1e-6,
    average: bool = False,
) -> tuple[Tensor, list[float]]:
    """One image's heatmaps (M, n), float64 in 0..1 -> its map (n,) and each epoch's loss."""
    n = heatmaps.shape[1]
    f = Dense(n, widths, init).to(heatmaps.device)
    optimiser = torch.optim.Adagrad(f.parameters(), lr=0.01, lr_decay=0.1, weight_decay=weight_decay)
    priority = heatmaps.mean(0).argsort(descending=True, stable=True)

    def prefixes(order: list[int]) -> Tensor:
        vectors = heatmaps.new_zeros(len(thresholds), n)
        for vector, k in zip(vectors, thresholds, strict=True):
            vector[order[:k]] = 1
        return vectors

    tops = torch.stack(
        [prefixes(priority[h[priority].argsort(descending=True, stable=True)].tolist()) for h in heatmaps]
    )
    losses, kept = [], []
    for epoch in range(epochs):
        best = prefixes(f.greedy(priority, max(thresholds))[0])
        loss = lambdas[0] * (1e-5 + f(best) - f(tops)).relu().sum()
        loss = loss + lambdas[1] * (f(torch.ones_like(heatmaps[0])) - f(heatmaps)).relu().sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        for parameter in f.parameters():
            parameter.data.clamp_(min=0)
        losses.append(loss.item())
        if average and epoch >= epochs // 2:
            kept.append(nn.utils.parameters_to_vector(f.parameters()).detach())
    if average:
        nn.utils.vector_to_parameters(torch.stack(kept).mean(0), f.parameters())
    picks, gains = f.greedy(priority, n)
    result = heatmaps.new_zeros(n)
    result[picks] = heatmaps.new_tensor(gains)
    return (result - result.min()) / (result.max() - result.min()), losses
