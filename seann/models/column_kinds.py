"""Which of a fitted estimator's columns were text in training, and which were numbers.

A file doesn't say: a few rows of "1", "2" and "3+" may all look like numbers, and one slip makes numbers look like
text. An encoder would then know none of the column's values, and may answer without a word.
"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from seann.models.boosters import categories_by_place

Kind = Literal["category", "number"]  # as a table's readers call text and numbers
# Where scikit-learn's wrappers keep what they hand their columns to.
_INNER = ("best_estimator_", "regressor_", "estimator", "_preprocessor")


def kinds_of(estimator: Any) -> dict[str, Kind]:
    """For the columns of which it shows that. One that it takes in both ways is left out."""
    found: dict[str, set[Kind | None]] = {}
    for name, categories in _columns_in(estimator):
        found.setdefault(name, set()).update(map(kind_of, [0] if categories is None else categories))
    known = {name: kinds - {None} for name, kinds in found.items()}
    return {name: kind for name, kinds in known.items() if len(kinds) == 1 for kind in kinds if kind}


def kind_of(value: Any) -> Kind | None:
    """None for a missing value, a truth value or a date."""
    if isinstance(value, str):
        return "category"
    return "number" if isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value)) else None


def _columns_in(part: Any, names: Sequence[str] = ()) -> Iterator[tuple[str, Sequence[Any] | None]]:
    """Each column's name, and its categories if it has any. `names` are for a step that was fitted on an array."""
    names = getattr(part, "feature_names_in_", names)
    if (by_place := categories_by_place(part)) is not None:
        yield from zip(names, by_place, strict=False)
    elif hasattr(part, "categories_"):
        yield from zip(names, part.categories_, strict=False)
    elif hasattr(part, "steps"):
        for _, step in part.steps:
            yield from _columns_in(step, names)
            if type(step).__name__ != "SimpleImputer":  # any other step may change a column's kind
                return
            names = step.get_feature_names_out(names) if len(names) else ()
    else:
        inner = [getattr(part, name, None) for name in _INNER]
        inner += [step[1] for name in ("transformers_", "transformer_list") for step in getattr(part, name, ())]
        inner += [*getattr(part, "calibrated_classifiers_", ()), *getattr(part, "named_estimators_", {}).values()]
        for own in inner:
            yield from () if own is None else _columns_in(own)
