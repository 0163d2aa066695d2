"""Decide what each column of a table is, and read it as numbers, dates or categories."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

from seann.basics.errors import InputError, blame
from seann.modalities.table import TableData
from seann.reading import dates, numbers, sheets, spellings
from seann.reading.fields import MAYBE_MISSING, MISSING, Fields
from seann.reading.numbers import Numbers
from seann.reading.survey import Survey

MOST_CATEGORIES = 32  # the rarer ones share one input
_KEYS = {"categorical_cols": "category", "datetime_cols": "date", "numeric_cols": "number"}
_NAMES_ROWS = re.compile(
    r"(?i:column \d+|unnamed: \d+|__index_level_\d+__|index|row.?(n|num|number)?|#|(.*[ _.-])?id)|.*[a-z]I[dD]"
)


def named(frame: pd.DataFrame, data: TableData, key: str) -> list[str]:
    with blame(key):
        return [sheets.column(name, frame) for name in getattr(data, key)]


def declared(frame: pd.DataFrame, data: TableData) -> dict[str, str]:
    """The kinds that the config gives."""
    return {name: kind for key, kind in _KEYS.items() for name in named(frame, data, key)}


def read(
    frame: pd.DataFrame, names: list[str], kinds: dict[str, str], data: TableData, survey: Survey, rows: np.ndarray
) -> dict[str, pd.Series]:
    """Floats, timestamps or a Categorical for each of `names` that is a feature, in the chosen `rows` (booleans).

    `kinds` are those that are declared. The columns are taken out of `frame`.
    """
    decimal: str | None = data.decimal
    found = {}
    for name in names:
        column = frame.pop(name)  # so that its text is freed as soon as it is read
        may_be_plain = column.dtype == sheets.TEXT and kinds.get(name) in (None, "number") and not data.missing
        if may_be_plain and (plain := numbers.if_plain(column, decimal, frame.attrs["point"])):
            column, decimal = plain
        found[name] = _column(column, kinds.get(name), data, survey)
    written = {name: values for name, values in found.items() if isinstance(values, Numbers)}
    settled = found | numbers.settle(written, decimal, frame.attrs["point"], survey)
    features = {}
    for name, values in settled.items():
        assert isinstance(values, pd.Series)
        if reason := _why_no_feature(values, name in kinds):
            survey.columns_left_out[name] = reason
        else:
            features[name] = values if rows.all() else values[rows]
        if types.is_float_dtype(values) and len(large := values[values.abs() > 1e37]):
            raise InputError(f"line {large.index[0]}, column {name!r}: {large.iloc[0]} is infinite or too large")
    return features


def kind_of(values: pd.Series) -> str:
    if types.is_datetime64_any_dtype(values):
        return "date"
    return "number" if types.is_numeric_dtype(values) else "category"


def _column(column: pd.Series, kind: str | None, data: TableData, survey: Survey) -> pd.Series | Numbers:
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if kind in (None, "number") and (
        types.is_numeric_dtype(column) or types.infer_dtype(column) in ("decimal", "boolean")
    ):
        values = column.astype(float)
        return values.mask(values.isin(pd.to_numeric(data.missing, errors="coerce")))
    if kind in (None, "date") and types.is_datetime64_any_dtype(column):
        return column
    fields = Fields.of(column, data.missing)
    if kind == "category" or (kind is None and column.dtype == "category"):
        return fields.by_row(pd.Categorical(fields.texts))
    valued = fields.without(fields.among(MISSING | MAYBE_MISSING))
    if kind == "date" or (kind is None and valued.mostly(dates.look_like(valued))):
        return dates.read(valued, data.date_format, data.last_year)
    as_numbers = Numbers.of(valued)
    if kind == "number":
        return as_numbers
    if valued.mostly(as_numbers.fits):
        numbers.refuse_codes(as_numbers)
        return as_numbers
    _refuse_unread_numbers(valued)
    return _categories(fields.without(fields.among(MISSING)), survey)


def _refuse_unread_numbers(fields: Fields) -> None:
    """Many distinct values that are mostly digits, such as 5'11" or 1h 30m, would make poor categories."""
    if len(fields.texts) > MOST_CATEGORIES and not _NAMES_ROWS.fullmatch(str(fields.texts.name)):
        digits, letters = (fields.texts.str.count(kind).to_numpy(int) for kind in ("[0-9]", "[A-Za-z]"))
        starts_so = fields.match(r"[^A-Za-z]*[0-9].*|.*[0-9][.,][0-9].*")
        if fields.mostly(numeric := (digits >= letters) & starts_so):
            raise InputError(
                f"{fields.first(numeric)} looks like a number or a date, and so does most of its column, but we can't "
                "read it. Mend it, or list the column in `datetime_cols`, `categorical_cols` or `cols_to_delete`"
            )


def _categories(fields: Fields, survey: Survey) -> pd.Series:
    # Where no cell is empty, a lone NA is a category either way. As missing, it is encoded as an empty cell would be.
    maybe_missing = fields.among(MAYBE_MISSING)
    if fields.codes.min() >= 0 and maybe_missing.sum() == 1:
        fields = fields.without(maybe_missing)
    texts = fields.texts.tolist()
    names = spellings.merged(dict(zip(texts, fields.counts, strict=True)), f"column {fields.texts.name!r}", survey)
    return fields.by_row(pd.Categorical([names[text] for text in texts]))


def _why_no_feature(values: pd.Series, is_declared: bool) -> str | None:
    if values.isna().all():
        return "it is empty"
    if is_declared or kind_of(values) == "date" or values.isna().any():
        return None
    by_name = bool(_NAMES_ROWS.fullmatch(str(values.name)))
    if kind_of(values) == "category":
        apart = (by_name or len(values) > MOST_CATEGORIES) and len(values.cat.categories) == len(values)
        return "it differs in every row (to keep it, list it in `categorical_cols`)" if apart else None
    counts_up = values.min() in (0, 1) and values.max() - values.min() == len(values) - 1 and len(values) >= 10
    if (by_name or counts_up) and (values % 1 == 0).all() and values.is_unique:
        return "it only numbers the rows (to keep it, list it in `numeric_cols`)"
    return None
