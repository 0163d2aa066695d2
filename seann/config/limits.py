"""The upper bound of every count in a config. Each is far above real use; docs/config.md lists them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

MOST_ENTRIES = 500  # explainers, ensembles, metrics, one ensemble's inputs, claims or experiments
MOST_SEEDS = 100
MOST_VALUES = 200_000  # in a config file, with its aliases written out
MOST_FEATURES = 224 * 224
MOST_DSF_WEIGHTS = 100_000_000  # of one DSF from a random start

Samples = Annotated[int, Field(ge=1, le=10_000_000)]
Rows = Annotated[int, Field(ge=1, le=1_000_000)]  # in one pass, or for one sample
Epochs = Annotated[int, Field(ge=1, le=100_000)]
Draws = Annotated[int, Field(ge=1, le=10_000)]
Steps = Annotated[int, Field(ge=1, le=100_000)]
Pixels = Annotated[int, Field(ge=1, le=8192)]
Threads = Annotated[int, Field(ge=1, le=1024)]
Regions = Annotated[int, Field(ge=1, le=32)]
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=8192)], ...], Field(max_length=32)]


def _bounded_counts(params: dict[str, Any]) -> dict[str, Any]:
    """A model's params are its library's, so a count is known only by its name: n_estimators, num_classes, depth."""
    for key, value in params.items():
        counts = value if isinstance(value, (list, tuple)) else [value]
        is_count = re.search("^(n|num|in)_|depth|width|dim|size|layers|hidden|iterations", key)
        if is_count and any(isinstance(count, (int, float)) and count > 1_000_000 for count in counts):
            raise ValueError(f"{key} is past the limit of 1,000,000")
    return params


ModelParams = Annotated[dict[str, Any], AfterValidator(_bounded_counts)]
