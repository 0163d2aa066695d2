"""What a sheet's target columns say, for each task."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from seann.config import SheetData
from seann.data import numbers, spellings
from seann.data.cells import MAYBE_MISSING, MISSING, Cells, matches
from seann.data.numbers import Numbers
from seann.data.splits import number_classes
from seann.data.survey import Survey
from seann.errors import InputError

_APPLIES = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no"), 0.0),
}


class Targets(NamedTuple):
    classes: np.ndarray  # the name of each class, label or number; none for a regression of one number
    labels: np.ndarray  # classes (N,), one number (N,), or labels or numbers (N, K)


def names(target_col: str | list[str]) -> list[str]:
    return [target_col] if isinstance(target_col, str) else target_col


def class_cells(column: pd.Series, missing: Collection[str], exact: bool, remedy: str) -> Cells:
    """A column of classes. `exact` takes every spelling for a class, and `remedy` says how to ask for that."""
    if pd.api.types.is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")  # pandas stores whole numbers as floats once one is missing
    cells = Cells.of(column, missing)
    if exact:
        return cells
    cells = cells.without(cells.among(MISSING))
    doubtful = cells.among(MAYBE_MISSING)
    others = cells.texts[~doubtful]
    if len(others) > 1 and matches(others, r"[-+]?[\d.,]+").all():
        return cells.without(doubtful)
    # NA is a class beside EU and AS, and a minus beside a plus. None and unknown are words like any other.
    are_codes = matches(others, "[A-Za-z]{1,2}|[A-Z]{3,4}").all() and not cells.among({"no", "y", "true"}).any()
    unclear = cells.among({"na", "n.a."}) & (not are_codes)
    unclear |= cells.among({"-", "–"}) & (not others.str.contains("+", regex=False).any())
    if unclear.any():
        raise InputError(f"{cells.first(unclear)} may be a class or a missing one; list it in `missing`, or {remedy}")
    return cells


def classes(cells: Cells, exact: bool, remedy: str, survey: Survey) -> Targets:
    """Of the rows that have one."""
    texts = cells.texts.tolist()
    if not exact:
        what = f"column {cells.texts.name!r}"
        merged = spellings.merged(dict(zip(texts, cells.counts, strict=True)), what, survey, remedy)
        texts = [merged[text] for text in texts]
    found, places = number_classes(texts)
    return Targets(found, places[cells.codes[cells.codes >= 0]])


def value_cells(column: pd.Series, missing: Collection[str]) -> Cells:
    cells = Cells.of(column, missing)
    return cells.without(cells.among(MISSING | MAYBE_MISSING))


def applying(cells: Cells) -> pd.Series:
    """By row, 1 where a label applies and 0 where it doesn't."""
    values = cells.texts.str.lower().map(_APPLIES).astype(float)
    if values.isna().any():
        raise InputError(f"{cells.first(values.isna())} doesn't say if the label applies; write 1 or 0")
    return cells.by_row(values)


def of_values(columns: list[pd.Series], task: str) -> Targets:
    """From each target column's labels or numbers."""
    if task == "regression" and len(columns) == 1:
        return Targets(np.array([], str), columns[0].to_numpy(float))
    return Targets(np.array([column.name for column in columns]), np.stack(columns, 1, dtype=float))


def read_numbers(frame: pd.DataFrame, columns: list[str], data: SheetData, survey: Survey) -> list[pd.Series]:
    """Columns that must be numbers, by row."""
    written = {name: Numbers.of(value_cells(frame[name], data.missing)) for name in columns}
    return list(numbers.settle(written, data.decimal, frame.attrs["point"], survey).values())
