"""Maps that ignore the model. An explanation that doesn't beat them has shown nothing."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from seann.explainers.base import GeneralExplainer
from seann.seeds import generator


class Random(GeneralExplainer):
    """Uniform noise."""

    batched = True

    def explain(self, x_in: Tensor, **kwargs: Any) -> Any:
        n = self.features(x_in).n
        return np.stack([generator(seed, "random control").random(n) for seed in self.seeds(x_in)])


class Centre(GeneralExplainer):
    """A Gaussian bump in the middle of the image."""

    batched = True
    needs = ("images",)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        down, across = ((torch.arange(side) - (side - 1) / 2) / side for side in self.features(x_in).shape)
        return (-8 * (down[:, None] ** 2 + across**2)).exp().flatten().repeat(len(x_in), 1)


class Edges(GeneralExplainer):
    """The magnitude of the Sobel gradient of the image's mean channel."""

    batched = True
    needs = ("images",)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        grey = x_in.double().mean(1, keepdim=True)
        sobel = grey.new_tensor([[1, 0, -1], [2, 0, -2], [1, 0, -1]])
        slopes = conv2d(pad(grey, (1, 1, 1, 1), "replicate"), torch.stack([sobel, sobel.T])[:, None])
        return slopes.norm(dim=1, keepdim=True)
