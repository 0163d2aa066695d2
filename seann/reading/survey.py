"""What was read, and everything that was left out, merged or taken one way on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, SupportsInt

import numpy as np


@dataclass
class Survey:
    left_out: Counter[str] = field(default_factory=Counter)  # rows or pictures, by the reason
    columns: dict[str, str] = field(default_factory=dict)  # each feature: number, category or date
    missing: dict[str, int] = field(default_factory=dict)  # cells of each feature
    taken_as_missing: dict[str, list[str]] = field(default_factory=dict)  # words that a fitted model may know
    columns_left_out: dict[str, str] = field(default_factory=dict)  # each with the reason
    notes: list[str] = field(default_factory=list)
    known: dict[str, Any] = field(default_factory=dict)  # the counts of the real data, where a stand-in was read
    is_split_by_seed: bool = True

    def leave_out(self, reason: str, count: SupportsInt = 1) -> None:
        if count:
            self.left_out[reason] += int(count)

    def of(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """With the counts of a data artifact's `arrays`, as plain values."""
        kept, classes = arrays["train"] | arrays["test"], arrays["classes"].tolist()
        labels = arrays["labels"][kept]
        if labels.ndim > 1:  # labels have counts, and a regression's numbers have none
            counts = labels.sum(0) if np.isin(labels, (0, 1)).all() else []
        else:
            counts = np.bincount(labels, minlength=len(classes)) if classes else []
        return {
            "samples": int(kept.sum()),
            "classes": {name: int(count) for name, count in zip(classes, counts, strict=False)},
            "split": {side: int(arrays[side].sum()) for side in ("train", "test")},
            **{name: value for name, value in vars(self).items() if name not in ("known", "is_split_by_seed")},
            **self.known,
        }


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few, in quotes, which also keep a name's control characters from a terminal."""
    shown = [repr(str(name)) for name in names]
    return ", ".join(shown[:most]) + f" and {len(shown) - most:,} more" * (len(shown) > most)
