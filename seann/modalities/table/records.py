"""Rows that keep their own columns, types and missing values, for a model that takes a DataFrame."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from seann.features.columns import Columns
from seann.features.space import LACKS


class Records(Columns):
    """Columns in a code, which `decode` turns into what the model takes."""

    lacks = LACKS
    is_coded = True

    def __init__(
        self,
        decode: Callable[[np.ndarray], Any],
        owner: Sequence[int],
        names: Sequence[str],
        background: Tensor,
    ) -> None:
        super().__init__(len(owner), owner, None, names, background)
        self._decode = decode

    def decode(self, inputs: Tensor) -> Any:
        return self._decode(inputs.detach().cpu().double().numpy())

    def seeds(self, inputs: Tensor, seed: int) -> list[int]:
        """A category's code depends on the other rows, so go by what it stands for."""
        rows = self.decode(inputs)
        if not isinstance(rows, pd.DataFrame):
            return super().seeds(inputs, seed)
        return [seed << 32 | int(own) % 2**32 for own in pd.util.hash_pandas_object(rows, index=False)]
