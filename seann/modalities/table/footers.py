"""A table's last rows, where they are notes or sum up the others."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from seann.basics.errors import InputError
from seann.reading.fields import Fields
from seann.reading.numbers import Numbers
from seann.reading.survey import Survey

_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average):?")


def without_footers(frame: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    for _ in range(20):
        if len(frame) < 2 or not (reason := _why_no_sample(frame)):
            break
        survey.leave_out(reason)
        frame = frame.iloc[:-1]
    return frame


def _why_no_sample(frame: pd.DataFrame) -> str | None:
    """Of the last row. One that is called a total or an average must also have the numbers of one."""
    last, above = frame.iloc[-1], frame.iloc[:-1]
    texts = {name: cell for name, cell in last.items() if isinstance(cell, str)}
    empty = [name for name, cell in texts.items() if not cell]

    def is_new(name: object) -> bool:
        return not (above[name] == last[name]).any()

    first = frame.columns[0]
    if len(empty) == len(last) - 1 > 1 and " " in texts.get(first, "") and is_new(first):
        return "a note below the table"
    label = next((cell for name, cell in texts.items() if _SUMMARY.fullmatch(cell) and is_new(name)), None)
    if label is None:
        return None
    averages = re.search("(?i)mean|average", label)
    if _sums_up(frame):
        return f"a row of {'averages' if averages else 'totals'}"
    if empty and not averages:
        raise InputError(f"line {last.name} looks like a summary ({label!r}), not a sample; remove it")
    return None


def _sums_up(frame: pd.DataFrame) -> bool:
    """Whether each number in the last row is its column's sum or mean, as far as its digits go."""
    verdicts = []
    for _, column in frame.items():
        fields = Fields.of(column)
        readings = [fields.by_row(values).to_numpy() for values in Numbers.of(fields).under.values()]
        readings = [values for values in readings if np.isfinite(values[-1]) and np.isfinite(values[:-1]).any()]
        if readings and np.nanstd(readings[0][:-1]) > 0:
            verdicts.append(any(_is_summary(values[-1], values[:-1]) for values in readings))
    return bool(verdicts) and all(verdicts)


def _is_summary(value: float, values: np.ndarray) -> bool:
    last_digit = 10.0 ** min(0, int(Decimal(str(value)).normalize().as_tuple().exponent))
    near = np.isclose(value, [np.nansum(values), np.nanmean(values)], rtol=1e-6, atol=last_digit / 2)
    # In a column of few values, one of them can be the rounded mean by chance.
    return bool(near[0] or (near[1] and value not in values))
