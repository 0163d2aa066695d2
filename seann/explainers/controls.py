"""Maps that ignore the model. An explanation that doesn't beat them has shown nothing."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
lazy from scipy.ndimage import generic_gradient_magnitude, sobel

from seann.basics.seeds import generator
from seann.explainers.base import GeneralExplainer
from seann.features.grid import Grid


class Random(GeneralExplainer):
    """Uniform noise."""

    batched = True

    def explain(self, x_in: Tensor, **kwargs: Any) -> Any:
        n = self.features(x_in).n
        return np.stack([generator(seed, "random control").random(n) for seed in self.seeds(x_in)])


class Centre(GeneralExplainer):
    """A Gaussian bump in the middle of the input."""

    batched = True
    needs = ("places",)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        grid = self.features(x_in).as_a(Grid)
        along = [(torch.arange(cells) - (cells - 1) / 2) / cells for cells in grid.tiling.cells]
        squared_distance = torch.stack(torch.meshgrid(along, indexing="ij")).square().sum(0)
        return (-8 * squared_distance).exp().expand(len(x_in), *grid.shape)


class Edges(GeneralExplainer):
    """The magnitude of the Sobel gradient: of each separate channel, or of their mean."""

    batched = True
    needs = ("places",)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Any:
        samples = self.features(x_in).as_a(Grid).planes(x_in.double()).cpu().numpy()
        return np.array([[generic_gradient_magnitude(plane, sobel, mode="nearest") for plane in s] for s in samples])
