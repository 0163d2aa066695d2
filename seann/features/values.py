"""Features that are groups of an input's numbers, and are removed by putting other numbers in their place."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from seann.basics.seeds import generator
from seann.features.space import FeatureSpace, Fill


class ValueSpace(FeatureSpace):
    """Such features can also be removed in part, which gives a gradient."""

    input_shape: tuple[int, ...]
    limits: Tensor | None  # (2, ...): the lowest and the highest input values, where they are known

    @abstractmethod
    def spread(self, values: Tensor) -> Tensor:
        """(..., n) -> each feature's value at each of its inputs, in a shape that broadcasts against them."""

    @abstractmethod
    def total(self, values: Tensor) -> Tensor:
        """In the inputs' shape -> (N, n) sums. They are float64, which keeps equal features equal."""

    def lay(self, maps: Tensor) -> Tensor:
        """(N, n) -> maps over the inputs, to look at. `pool` gives them back, up to a factor for each sample."""
        return self.spread(maps)

    def takes_noise(self, like: Tensor) -> Tensor:
        """(1, n): the features whose values may move by any amount."""
        return like.new_ones(1, self.n, dtype=torch.bool)

    def stand_ins(self, inputs: Tensor) -> Tensor:
        """What a removed feature's values become: (N, draws, ...), or a shape that broadcasts to that."""
        return inputs.new_zeros(1, 1, *self.input_shape)

    def baseline(self, inputs: Tensor) -> Tensor:
        """For each sample, the one input that has no feature: where a path of gradients starts."""
        return self.stand_ins(inputs).mean(1).expand_as(inputs)

    def remove(self, inputs: Tensor, gone: Tensor, fills: Tensor | None = None) -> Tensor:
        others = self.stand_ins(inputs) if fills is None else fills[:, None]
        return torch.where(self.spread(gone[..., None, :]), others, inputs[:, None]).reshape(-1, *inputs.shape[1:])

    def fade(self, inputs: Tensor, shown: Tensor, fills: Tensor | None = None) -> Tensor:
        """As `remove`, but with a share `shown` (N, n) of each feature kept."""
        others = self.stand_ins(inputs) if fills is None else fills[:, None]
        return torch.lerp(others, inputs[:, None], self.spread(shown[:, None])).flatten(0, 1)

    def fill(self, inputs: Tensor, kind: Fill, seeds: Sequence[int]) -> Tensor | None:
        """Noise is uniform within `limits`, or else within each sample's own range."""
        if kind != "noise":
            return super().fill(inputs, kind, seeds)
        noise = []
        for sample, seed in zip(inputs, seeds, strict=True):
            low, high = sample.aminmax() if self.limits is None else self.limits
            draws = torch.from_numpy(generator(seed, "fill").random(sample.shape, np.float32)).to(sample)
            noise.append(low + (high - low) * draws)
        return torch.stack(noise)

    def changed_by(self, inputs: Tensor, fills: Tensor | None) -> Tensor:
        others = self.stand_ins(inputs) if fills is None else fills[:, None]
        return self.total((inputs[:, None] != others).any(1)) > 0

    def _map_shapes(self) -> str:
        return f"(n_samples, {self.n}), or the inputs' shape (n_samples, {', '.join(map(str, self.input_shape))})"
