"""A table's features: its source columns, however many inputs each has become."""

from collections.abc import Sequence

import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import generator
from seann.features.space import LACKS, Fill
from seann.features.values import ValueSpace

MOST_DRAWS = 100


class Columns(ValueSpace):
    lacks = {need: LACKS[need] for need in ("places", "images")}
    small_rows = True
    chunk = 256

    def __init__(
        self,
        width: int,
        columns: Sequence[int] | None = None,
        limits: Tensor | None = None,
        names: Sequence[str] | None = None,
        background: Tensor | None = None,
    ) -> None:
        """`columns` numbers the source column of each of the `width` inputs. Without `background`, removed is zero."""
        owner = torch.arange(width) if columns is None else torch.as_tensor(columns).unique(return_inverse=True)[1]
        if len(owner) != width:
            raise InputError(f"columns has {len(owner)} entries, but the inputs have {width}")
        count = int(owner.max()) + 1
        # With one input a column, a map by feature can't be told from one by input. So both have the inputs' order.
        self.owner = torch.arange(count) if count == width else owner
        self.input_shape, self.shape, self.limits, self._names = (width,), (count,), limits, names
        self.background, self.draws = background, 1 if background is None else min(len(background), MOST_DRAWS)
        self.can_fade = count == width  # else it would be part of a category

    def stand_ins(self, inputs: Tensor) -> Tensor:
        return super().stand_ins(inputs) if self.background is None else self.background[None, : self.draws].to(inputs)

    def takes_noise(self, like: Tensor) -> Tensor:
        """A column of several inputs is a category or a date, which noise would make into none."""
        return (self.owner.bincount() == 1)[None].to(like.device)

    def fill(self, inputs: Tensor, kind: Fill, seeds: Sequence[int]) -> Tensor | None:
        """A column that takes no noise gets the value of a random background row."""
        noise = super().fill(inputs, kind, seeds)
        if noise is None:
            return None
        drawn = [int(generator(seed, "fill row").integers(self.draws)) for seed in seeds]
        return noise.where(self.spread(self.takes_noise(inputs)), self.stand_ins(inputs)[0, drawn])

    def names(self, inputs: Tensor) -> list[list[str]]:
        return super().names(inputs) if self._names is None else [list(self._names)] * len(inputs)

    def spread(self, values: Tensor) -> Tensor:
        return values if self.shape == self.input_shape else values.index_select(-1, self.owner.to(values.device))

    def total(self, values: Tensor) -> Tensor:
        sums = values.new_zeros(len(values), self.n, dtype=torch.float64)
        return sums.index_add_(1, self.owner.to(values.device), values.double())

    def pool(self, maps: Tensor) -> Tensor:
        return self.total(maps).float() if maps.shape[1:] == self.input_shape else super().pool(maps)
