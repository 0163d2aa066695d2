"""What a fitted estimator shows of its training's columns: which held text, which numbers, and what text.

A file doesn't say. A few rows of "1", "2" and "3+" may all look like numbers, one slip makes numbers look like text,
and "NA" may be North America. An encoder that gets the wrong one may answer without a word.
"""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from seann.models.boosters import categories_by_place, category_lists

Kind = Literal["text", "numbers"]
# Where scikit-learn's wrappers keep what they hand their columns to.
_INNER = ("best_estimator_", "regressor_", "estimator_", "estimator", "_preprocessor")


def kinds_of(estimator: Any) -> dict[str, Kind]:
    """For the columns of which it shows that. One that it takes in both ways is left out."""
    found: dict[str, set[Kind]] = {}
    for name, categories in columns_in(estimator):
        found.setdefault(name, set()).update({"numbers"} if categories is None else kinds_among(categories))
    return {name: kinds.pop() for name, kinds in found.items() if len(kinds) == 1}


def kinds_among(values: Sequence[Any]) -> set[Kind]:
    """Missing values, truth values and dates are neither."""
    numbers = (value for value in values if isinstance(value, Real) and not isinstance(value, bool))
    present: dict[Kind, bool] = {
        "text": any(isinstance(value, str) for value in values),
        "numbers": any(np.isfinite(float(number)) for number in numbers),
    }
    return {kind for kind, is_present in present.items() if is_present}


def texts_known_to(part: Any) -> set[str]:
    """The categories of all its encoders and boosters."""
    lists = [*getattr(part, "categories_", ()), *category_lists(part)]
    own = {name for names in lists for name in names if isinstance(name, str)}
    steps = [step for _, step in getattr(part, "steps", ())]
    return own.union(*map(texts_known_to, [*steps, *_given_the_same_columns(part)]))


def columns_in(part: Any, names: Sequence[str] = ()) -> Iterator[tuple[str, Sequence[Any] | None]]:
    """Each column's name, and its categories if it has any. `names` are for a step that was fitted on an array."""
    names = getattr(part, "feature_names_in_", names)
    if (by_place := categories_by_place(part)) is not None:
        yield from zip(names, by_place, strict=False)
    yield from zip(names, getattr(part, "categories_", ()), strict=False)
    for _, step in getattr(part, "steps", ()):
        yield from columns_in(step, names)
        if type(step).__name__ != "SimpleImputer" or not len(names):  # any other step may change a column's kind
            break
        names = step.get_feature_names_out(names)
    for inner in _given_the_same_columns(part):
        yield from columns_in(inner)


def _given_the_same_columns(part: Any) -> list[Any]:
    inner = [getattr(part, name, None) for name in _INNER]
    inner += [step[1] for name in ("transformers_", "transformer_list") for step in getattr(part, name, ())]
    inner += [*getattr(part, "calibrated_classifiers_", ()), *getattr(part, "named_estimators_", {}).values()]
    return [own for own in inner if own is not None]
