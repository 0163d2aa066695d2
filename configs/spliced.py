"""An ablation: how much of a map's score comes from its weakest features?"""

from typing import Any

from torch import Tensor

import seann


class Spliced(seann.GeneralEnsemble):
    """The first map's values, but past its best `head` features in the second map's order."""

    batched = True

    def init_ensemble(self, head: int = 150) -> None:
        self.head = head  # as many as three maps' largest bit-vectors can hold

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Tensor:
        first, second = heatmaps.flatten(2).unbind(1)
        values, order = first.sort(dim=1, descending=True, stable=True)
        tail = order[:, self.head :]
        reordered = tail.gather(1, second.gather(1, tail).argsort(dim=1, descending=True, stable=True))
        return first.scatter(1, reordered, values[:, self.head :])
