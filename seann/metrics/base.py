"""The class that metrics derive from."""

from typing import Literal

from seann.models.plugin import Plugin


class CustomMetric(Plugin):
    """A config key `k` calls `get_k(attributions, ...)`, with maps (N, n_features).

    The method gets the config's `params`, and those of `entries.KEYWORDS` that its signature names. It returns
    one value for each sample, or a scalar. NaN means undefined.
    """

    direction: Literal["lower", "higher"] | None = None  # which is better; without it, methods aren't ranked
    worst: float | None = None  # what an undefined value counts as, unless a defined one is worse


class BuiltIn(CustomMetric):
    """Its direction is in `scales.SCALES`, where the statistics find it without torch."""

    batched = True
