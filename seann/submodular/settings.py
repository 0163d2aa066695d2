"""The settings of a SEA-NN fit."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, field_validator

from seann.config.limits import Epochs, Rows, Widths

STEPS = 20  # the default thresholds cut the features into this many equal parts


class Settings(BaseModel):
    """The authors' settings for Fashion-MNIST, but for `thresholds` and `average`. docs/method.md explains each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    thresholds: Annotated[tuple[Rows, ...], Field(min_length=1, max_length=1000)] | Literal["paper"] | None = None
    epochs: Epochs = 50
    margin: NonNegativeFloat = 1e-5
    widths: Annotated[Widths, Field(min_length=1)] = (512, 256, 32)
    lambda_sets: NonNegativeFloat = 10
    lambda_maps: NonNegativeFloat = 10
    weight_decay: NonNegativeFloat = 1e-6
    init: NonNegativeFloat | tuple[NonNegativeFloat, NonNegativeFloat] = 1.0
    seed: NonNegativeInt = 0
    average: bool = True

    @field_validator("*", mode="before")
    @classmethod
    def _from_arrays(cls, value: object) -> object:
        return value.tolist() if hasattr(value, "tolist") else value.lower() if isinstance(value, str) else value

    @field_validator("init")
    @classmethod
    def _ordered(cls, init: float | tuple[float, float]) -> float | tuple[float, float]:
        if isinstance(init, tuple) and init[0] > init[1]:
            raise ValueError("a range is (low, high)")
        return init

    def sizes(self, n: int) -> NDArray[np.intp]:
        """The distinct set sizes for `n` features, rising."""
        sizes: np.ndarray
        if self.thresholds is None:
            sizes = np.round(n * np.arange(1, STEPS) / STEPS)  # the set of all n is every map's, and teaches nothing
        elif self.thresholds == "paper":
            # 5, 10, ... 50 at n = 784. Scaling alone would leave a dozen columns with nothing but sets of one.
            largest = max(50 * n / 784, min(10, math.ceil(n / 2)))
            sizes = np.round(largest * np.arange(1, 11) / 10)
        else:
            sizes = np.array(self.thresholds)
        return np.unique(np.clip(sizes, 1, n)).astype(np.intp)
