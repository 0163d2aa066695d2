"""The SEA-NN paper's area under the perturbation curve."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from seann.basics.errors import InputError
from seann.config.limits import Pixels
from seann.features.grid import Grid
from seann.metrics.base import BuiltIn
from seann.metrics.batch import Explained
from seann.models.predictor import pick

POINTS = 8
# Simpson's rule over seven unit steps, with the last step integrated under the parabola through its three points.
_WEIGHTS = np.array([1, 4, 2, 4, 2, 4, 1, 0]) / 3 + np.array([0, 0, 0, 0, 0, -1, 8, 5]) / 12


class Aupc(BuiltIn):
    needs = ("images", "classes")

    def get_aupc(
        self,
        attributions: Tensor,
        explained: Explained,
        window: Pixels | None = None,
        score: Literal["probability", "logit"] = "probability",
    ) -> Tensor:
        batch = explained.batch
        side = min(batch.inputs.shape[2:])
        window = window or max(1, round(side / 14), min(8, round(side / 3.5)))  # 8 at 28 pixels, 16 at 224
        if window > side:
            raise InputError(f"window={window} is larger than the images")
        grid = batch.features.as_a(Grid)
        pixels = grid.spread(grid.density(attributions.abs().double()))
        means = avg_pool2d(avg_pool2d(pixels, (window, 1), 1), (1, window), 1)[:, 0].float()
        filled_at = _fill_order(batch.ranks(means.flatten(1)).view_as(means), window)
        noise: Any = batch.fill("noise")
        steps = [batch.logits(torch.where(filled_at <= step, noise, batch.inputs)) for step in range(1, POINTS)]
        logits = torch.stack([batch.clean, *steps], 1).double()
        values = pick(logits, batch.labels) if score == "logit" else batch.response(logits)
        explained.curve = values / values[:, :1].abs()
        return explained.curve @ values.new_tensor(_WEIGHTS)


def _fill_order(ranks: Tensor, window: int) -> Tensor:
    """Windows' ranks (N, h, w) -> (N, 1, H, W): the step at which each pixel is filled, POINTS for never."""
    count, height, width = ranks.shape
    taken = height * width
    rows, columns = (torch.arange(size + window - 1).to(ranks) for size in (height, width))
    filled_at = ranks.new_full((count, len(rows), len(columns)), POINTS)
    for step in range(1, POINTS):
        best, place = ranks.flatten(1).min(1)
        down = (rows - (place // width)[:, None])[:, :, None]
        across = (columns - (place % width)[:, None])[:, None]
        inside = (down >= 0) & (down < window) & (across >= 0) & (across < window)
        filled_at[inside & (best < taken)[:, None, None]] = step  # a small image can run out of free windows
        ranks = ranks.masked_fill((down[:, :height].abs() < window) & (across[..., :width].abs() < window), taken)
    return filled_at[:, None]
