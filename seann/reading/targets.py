"""What a sheet's target columns say, for each task."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from seann.basics.errors import InputError
from seann.config.sections import SheetData
from seann.reading import numbers, spellings
from seann.reading.fields import MAYBE_MISSING, MISSING, Fields, matches
from seann.reading.numbers import Numbers
from seann.reading.splits import number_classes
from seann.reading.survey import Survey

_APPLIES = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no"), 0.0),
}


class Targets(NamedTuple):
    classes: np.ndarray  # the name of each class, label or number; none for a regression of one number
    labels: np.ndarray  # classes (N,), one number (N,), or labels or numbers (N, K)


def names(target_col: str | list[str]) -> list[str]:
    return [target_col] if isinstance(target_col, str) else target_col


def class_fields(column: pd.Series, missing: Collection[str], exact: bool, remedy: str) -> Fields:
    """A column of classes. `exact` takes every spelling for a class, and `remedy` says how to ask for that."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")  # pandas stores whole numbers as floats once one is missing
    fields = Fields.of(column, missing)
    if exact:
        return fields
    fields = fields.without(fields.among(MISSING))
    doubtful = fields.among(MAYBE_MISSING)
    others = fields.texts[~doubtful]
    if len(others) > 1 and matches(others, r"[-+]?[\d.,]+").all():
        return fields.without(doubtful)
    # NA is a class beside EU and AS, and a minus beside a plus. None and unknown are words like any other.
    are_codes = matches(others, "[A-Za-z]{1,2}|[A-Z]{3,4}").all() and not fields.among({"no", "y", "true"}).any()
    unclear = fields.among({"na", "n.a."}) & (not are_codes)
    unclear |= fields.among({"-", "–"}) & (not others.str.contains("+", regex=False).any())
    if unclear.any():
        raise InputError(f"{fields.first(unclear)} may be a class or a missing one; list it in `missing`, or {remedy}")
    return fields


def classes(fields: Fields, exact: bool, remedy: str, survey: Survey) -> Targets:
    """Of the rows that have one."""
    texts = fields.texts.tolist()
    if not exact:
        what = f"column {fields.texts.name!r}"
        merged = spellings.merged(dict(zip(texts, fields.counts, strict=True)), what, survey, remedy)
        texts = [merged[text] for text in texts]
    found, places = number_classes(texts)
    return Targets(found, places[fields.codes[fields.codes >= 0]])


def value_fields(column: pd.Series, missing: Collection[str]) -> Fields:
    fields = Fields.of(column, missing)
    return fields.without(fields.among(MISSING | MAYBE_MISSING))


def applying(fields: Fields) -> pd.Series:
    """By row, 1 where a label applies and 0 where it doesn't."""
    values = fields.texts.str.lower().map(_APPLIES).astype(float)
    if values.isna().any():
        raise InputError(f"{fields.first(values.isna())} doesn't say if the label applies; write 1 or 0")
    return fields.by_row(values)


def of_values(columns: list[pd.Series], task: str) -> Targets:
    """From each target column's labels or numbers."""
    if task == "regression" and len(columns) == 1:
        return Targets(np.array([], str), columns[0].to_numpy(float))
    return Targets(np.array([column.name for column in columns]), np.stack(columns, 1, dtype=float))


def read_numbers(frame: pd.DataFrame, columns: list[str], data: SheetData, survey: Survey) -> list[pd.Series]:
    """Columns that must be numbers, by row."""
    written = {name: Numbers.of(value_fields(frame[name], data.missing)) for name in columns}
    return list(numbers.settle(written, data.decimal, frame.attrs["point"], survey).values())
