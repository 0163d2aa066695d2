"""What a feature is, and what removing one means. Explainers, ensembles and metrics ask a space, and nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import sample_seeds

Fill = Literal["baseline", "blur", "noise"]
# What a method or a metric may need of the features, and how it is refused without.
LACKS = {
    "values": "changes the inputs by small amounts, and these are no numbers",
    "places": "works on images, signals and volumes only",
    "images": "works on images only, with each cell's channels together",
}


class Group(NamedTuple):
    """Samples with the same number of features."""

    samples: Tensor  # their places in the batch
    features: FeatureSpace  # whose `n` is that number


class FeatureSpace(ABC):
    """A batch is a float tensor with one row a sample. It is the model's input, or else a code for it, such as a
    number for each word.

    A map has `n` values a sample. A sample with fewer features has its own first, and zeros after them.
    """

    shape: tuple[int, ...]  # how the n features are laid out
    lacks: Mapping[str, str] = LACKS
    draws = 1  # model rows for each removal, whose outputs are averaged
    background: Tensor | None = None  # other samples, in a random order, that removed features are drawn from
    can_fade = True  # a search may show the model part of a feature
    is_coded = False  # the model takes `decode(batch)`, and not the batch
    signed = True  # a gradient's sign is worth keeping
    small_rows = False  # a row costs a model so little that batches are large, and never padded
    is_costly = False  # a row costs so much that each is worth choosing well
    most_rows: int | None = None  # in one pass, where a row's size doesn't show it
    chunk = 32  # samples to explain at a time

    @property
    def n(self) -> int:
        return torch.Size(self.shape).numel()

    def as_a[Space: FeatureSpace](self, kind: type[Space]) -> Space:
        """For a method or a metric whose `needs` have made sure of it."""
        assert isinstance(self, kind)
        return self

    def groups(self, inputs: Tensor) -> Iterator[Group]:
        """Methods and metrics get one group at a time, and so never meet a feature that a sample doesn't have."""
        yield Group(torch.arange(len(inputs), device=inputs.device), self)

    def names(self, inputs: Tensor) -> list[list[str]]:
        """Each sample's features."""
        return [[", ".join(map(str, place)) for place in np.ndindex(self.shape)]] * len(inputs)

    def seeds(self, inputs: Tensor, seed: int) -> list[int]:
        """One for each sample, from its content."""
        return sample_seeds(inputs, seed)

    def decode(self, inputs: Tensor) -> Any:
        """What the model takes, such as a list of texts."""
        return inputs

    @abstractmethod
    def remove(self, inputs: Tensor, gone: Tensor, fills: Tensor | None = None) -> Tensor:
        """The N samples without the features `gone` (..., N, n): a batch with `draws` rows for each row of `gone`.

        `fills`, from `fill`, takes the place of the space's own removal, and gives one row each.
        """

    def fill(self, inputs: Tensor, kind: Fill, seeds: Sequence[int]) -> Tensor | None:
        """What removed features become, in the inputs' shape. None is the space's own removal."""
        if kind != "baseline":
            raise InputError(f"`fill: {kind}` {self.lacks.get('values') or self.lacks['places']}")
        return None

    def random_fill(self, inputs: Tensor, streams: Sequence[np.random.Generator], flat: bool) -> Tensor | None:
        """Another fill, so that a search doesn't fit the artefacts of one. None if the space has only its own."""
        return None

    def changed_by(self, inputs: Tensor, fills: Tensor | None) -> Tensor:
        """(N, n): the features whose removal changes the input at all."""
        return torch.ones(len(inputs), self.n, dtype=torch.bool, device=inputs.device)

    def pool(self, maps: Tensor) -> Tensor:
        """Maps for each feature or, where that has a meaning, for each input value -> (N, n)."""
        if maps.shape[1:] in {(self.n,), self.shape, (1, *self.shape)}:
            return maps.flatten(1).float()
        raise InputError(f"maps have shape {tuple(maps.shape)}; expected {self._map_shapes()}")

    def _map_shapes(self) -> str:
        return f"(n_samples, {self.n})"

    def smooth(self, values: Tensor, width: float) -> Tensor:
        """(..., n), each averaged with its neighbours within about `width` features, if it has any."""
        return values

    def masks(self, given: Tensor) -> Tensor:
        """A user's masks of what matters in each sample, checked, as booleans."""
        raise InputError(f"`masks` {self.lacks['places']}")

    def density(self, maps: Tensor) -> Tensor:
        """(N, n) -> each feature's value for one of its places."""
        return maps

    def sizes(self, like: Tensor) -> Tensor:
        """(n,) float64: the places in each feature."""
        return like.new_ones(self.n, dtype=torch.float64)

    def inside(self, masks: Tensor) -> Tensor:
        """(N, n) float64: the places of each feature that lie inside `masks`."""
        return masks[:, : self.n].double()

    def window(self, side: int | None = None) -> tuple[int, ...]:
        """A block of neighbouring features, in `shape`'s axes. Without a `side`, one worth removing together."""
        return (side or 1,) * len(self.shape)

    def coarser(self, count: int | None) -> FeatureSpace:
        """With `count` features along each axis, or else about 49 in all, if features can be joined."""
        return self

    def refined(self, values: Tensor, coarse: FeatureSpace) -> Tensor:
        """The values of `coarser`'s features -> (N, n)."""
        return values

    def require_layout(self, convolved: Sequence[tuple[int, ...]]) -> None:  # noqa: B027
        """Refuse inputs whose axes mean something else to the model, given the shape that each convolution got."""
