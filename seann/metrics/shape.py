"""How concentrated a map is. An all-zero map has no shares, so its values are NaN."""

import torch
from torch import Tensor

from seann.metrics.base import BuiltIn


def _shares(attributions: Tensor) -> Tensor:
    magnitudes = attributions.double().abs()
    return magnitudes / magnitudes.sum(1, keepdim=True)


class Complexity(BuiltIn):
    def get_complexity(self, attributions: Tensor) -> Tensor:
        return torch.special.entr(_shares(attributions)).sum(1)


class Sparseness(BuiltIn):
    def get_sparseness(self, attributions: Tensor) -> Tensor:
        shares = _shares(attributions).sort(1).values
        n = shares.shape[1]
        return shares @ (2 * torch.arange(1, n + 1).to(shares) - n - 1) / n
