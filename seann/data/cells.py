"""Turn a sheet's text into numbers, dates and categories. Where a spelling has two meanings, stop."""

import re

import numpy as np
import pandas as pd

from seann.errors import InputError

_MISSING = {"", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "?", "-", "--", ".", "—"}
_UNITS = r"^[$€£¥]\s*|\s*[%$€£¥]$"
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})\2\d{2}(?:\d{2})?(?:\s|$)"
DATE = _DAY_AND_MONTH + r"|^\d{4}([/-])\d{1,2}\4\d{1,2}(?:[T\s]|$)"
DATE += r"|(?i:^(\d{1,2}[ .-]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+(\d{1,2},? )?\d{2,4}\b)"


def tidy(cells: pd.Series) -> pd.Series:
    """Text in one Unicode form, with only the cells that hold a value."""
    text = cells.dropna().astype(str).str.normalize("NFKC").str.strip()
    return text[~text.str.lower().isin(_MISSING)]


def _first(cells: pd.Series) -> str:
    return f"line {cells.index[0]}, column {cells.name!r}: {cells.iloc[0]!r}"


def _parse(text: pd.Series, decimal: str) -> pd.Series:
    point, group = re.escape(decimal), "[, ']" if decimal == "." else "[. ']"
    bare = text.str.replace(_UNITS, "", regex=True).str.replace("−", "-")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    fits = bare.str.fullmatch(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
    return bare.where(fits).str.replace(group, "", regex=True).str.replace(",", ".").astype(float)


def _without_unit(text: pd.Series) -> pd.Series:
    """`39.1 mm` as `39.1`, where most of a column is written so. Another unit among them stays, and is an error."""
    units = text.str.extract(r"^[-+−]?[\d.,]+ ?((?![eE][-+]?\d)[^\W\d_][^\s,.]{0,7}|°[CF]?)$")[0].dropna()
    if (
        len(units) <= len(text) / 2
        or units.isin(["st", "nd", "rd", "th"]).any()
        or not text.str.contains("[ .,]").any()
    ):
        return text
    return text.str.removesuffix(units.mode()[0]).str.strip()


def numbers(frame: pd.DataFrame, decimal: str | None = None) -> dict[str, pd.Series]:
    """The numeric columns, as floats. One decimal mark holds for the file; unless given, its values say which."""
    result, readings = {}, {}
    for name, cells in frame.items():
        if pd.api.types.is_numeric_dtype(cells):
            result[name] = cells.astype(float)
            continue
        text = _without_unit(tidy(cells))
        both = {mark: _parse(text, mark) for mark in ".,"}
        if len(text) and (both["."].notna() | both[","].notna()).mean() > 0.5:
            readings[name] = text, both
    votes = {mark: sum(int(both[mark].notna().sum()) for _, both in readings.values()) for mark in ".,"}
    undecided = decimal is None and votes["."] == votes[","]
    decimal = decimal or max(votes, key=votes.__getitem__)
    for name, (text, both) in readings.items():
        if both[decimal].isna().any():
            raise InputError(
                f"{_first(text[both[decimal].isna()])} is not a number, though most of its column is. "
                "Mend it, or list the column in `categorical_cols`"
            )
        unclear = text[both["."] != both[","]]
        if undecided and frame.attrs.get("delimiter", ",") == ",":
            unclear = unclear[unclear.str.contains(",")]  # between commas, a full stop is the decimal mark
        if undecided and len(unclear):
            raise InputError(f"{_first(unclear)} may have a decimal or a thousands mark; set `decimal` to '.' or ','")
        result[name] = both[decimal].reindex(frame.index)
    for values in result.values():
        if (values.abs() > 1e37).any():
            raise InputError(f"{_first(values[values.abs() > 1e37])} is infinite or too large")
    return {str(name): values for name, values in result.items()}


def categories(cells: pd.Series, exact: bool = False) -> pd.Series:
    """Text, NaN where missing. Spellings that differ in case, or by a final full stop, become the commonest one."""
    text = tidy(cells)
    if not exact:
        folded = text.str.casefold().str.replace(r"\s+", " ", regex=True).str.rstrip(".")
        counted = pd.DataFrame({"folded": folded, "text": text}).value_counts().reset_index()
        text = folded.map(counted.drop_duplicates("folded").set_index("folded")["text"])
    return text.astype(object).reindex(cells.index)


def labels(cells: pd.Series, exact: bool = False) -> pd.Series:
    """Class names. 1 and 1.0 are one class."""
    return categories(
        cells.astype(object).map(lambda v: v if pd.isna(v) else re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(v))), exact
    )


def dates(cells: pd.Series, spelling: str | None) -> pd.Series:
    """Timestamps, NaT where missing. `spelling` is a strptime format."""
    text = tidy(cells)
    if spelling and not pd.api.types.is_datetime64_any_dtype(cells):
        parsed = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    elif text.str.fullmatch(r"\d{5}([.,]\d+)?").all():  # a spreadsheet's serial days
        days = text.str.replace(",", ".").astype(float)
        parsed = pd.to_datetime(days, unit="D", origin="1899-12-30", utc=True).dt.round("s")
    else:
        parsed = pd.to_datetime(text, format="mixed", dayfirst=False, errors="coerce", utc=True)
        parts = text.str.extract(_DAY_AND_MONTH).dropna()
        if len(parts) and _day_first(text[parts.index], parts):
            parsed[parts.index] = pd.to_datetime(
                text[parts.index], format="mixed", dayfirst=True, errors="coerce", utc=True
            )
    if parsed.isna().any():
        raise InputError(f"{_first(text[parsed.isna()])} is not a date; mend it, or set `date_format`")
    return parsed.reindex(cells.index)


def _day_first(text: pd.Series, parts: pd.DataFrame) -> bool:
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first, month_first = np.any(first > 12), np.any(second > 12)
    if day_first != month_first:
        return bool(day_first)
    if not day_first and ((parts[1] == ".").all() or first.equals(second)):
        return True
    raise InputError(
        f"{_first(text[first != second])} may have the day or the month first; "
        "set `date_format`, such as '%d/%m/%Y', or write year-month-day"
    )
