"""Samples, with their features."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from seann.features.space import FeatureSpace


class Samples(NamedTuple):
    features: FeatureSpace
    inputs: Tensor
    labels: Tensor  # the targets
    ids: Sequence[str]
    masks: Tensor | None = None
