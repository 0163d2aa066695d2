"""Dates, read by pandas under each order of day, month and year. Where two orders fit and differ, stop."""

import numpy as np
import pandas as pd

from seann.basics.errors import InputError
from seann.reading.fields import Fields
from seann.reading.sheets import TEXT

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = r"(?:t|,? +(?:at )?)\d{1,2}:\d\d.*$"
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_LOOKS = [
    *(rf"\d{{1,2}}{mark} ?\d{{1,2}}{mark} ?\d\d(?:\d\d)?" for mark in ("/", r"\.", "-")),
    rf"{_YEAR}[-/.年] ?\d{{1,2}}[-/.月] ?\d{{1,2}}[.日]?",
    rf"{_YEAR}[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])[-/]{_YEAR}",
    rf"(?:\d{{1,4}}[a-z]{{0,2}}[-/ .]*)?{_MONTH}[a-z]{{0,6}}[-/ .,']*\d[-/ .,\dstndrh]*",
    rf"\d{{1,2}}[-/ .]*{_MONTH}[a-z]{{0,6}}",
    rf"\d{{1,2}}\.? (?:de )?[^\d\s]{{3,10}} (?:de )?{_YEAR}",  # in another language
]
# Of dates whose parts have been put between spaces, with months in three letters.
_PLAIN = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %m", "%m %Y", "%Y%m%d")
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}
_PLAIN_YEARS = range(1969, 2036)  # what two digits mean without asking


def look_like(fields: Fields) -> np.ndarray:
    """Which texts have the shape of a date."""
    return fields.match(rf"(?i:(?:{_WEEKDAY[1:]})?(?:{'|'.join(_LOOKS)})(?:{_TIME[:-1]})?)")


def read(fields: Fields, spelling: str | None, last_year: int | None) -> pd.Series:
    """Timestamps by row, NaT where missing. `spelling` is a strptime format, for the columns that it fits."""
    texts = fields.texts
    if fields.match(rf"{_YEAR}-\d\d-\d\d(?:[T ].*)?").all() and not (spelling or "").startswith("%Y-%d"):
        parsed = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    elif spelling:
        parsed = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
        parsed = _in_century(parsed, "%y" in spelling, last_year)
    elif fields.match(r"\d{5}(?:[.,]\d+)?").all():  # a spreadsheet's serial days
        days = texts.str.replace(",", ".").astype(float)
        parsed = pd.to_datetime(days, unit="D", origin="1899-12-30", utc=True).dt.round("s")
    else:
        parsed = _without_format(fields, last_year)
    if parsed.isna().any():
        raise InputError(
            f"{fields.first(parsed.isna())} is not a whole date; mend it, set `date_format`, list it in `missing`, "
            "or list the column in `categorical_cols`"
        )
    return fields.by_row(parsed)


def _without_format(fields: Fields, last_year: int | None) -> pd.Series:
    lower = fields.texts.str.lower().str.replace(_WEEKDAY, "", regex=True)
    codes, written = pd.factorize(lower.str.replace(_TIME, "", regex=True))
    parts = pd.Series(written).str.replace(r"(\d)(?:st|nd|rd|th)", r"\1", regex=True)
    parts = parts.str.replace(f"({_MONTH})[a-z]*", r" \1 ", regex=True)
    parts = parts.str.replace(r"[-/ .,'年月日]+", " ", regex=True).str.strip()
    dotted = pd.Series(written).str.contains(r"^\d\d?\. ?\d\d?\.").any()  # nobody puts the month first between dots
    readings = [_under(parts, (*_PLAIN, *own)) for order, own in _ORDERS.items() if not (dotted and order == "month")]
    days, *others = [own for own in readings if own.notna().all()] or [max(readings, key=pd.Series.count)]
    for other in others:
        if (other != days).any():
            raise InputError(
                f"{fields.first((other != days).to_numpy()[codes])} may be {days[other != days].iloc[0]:%d %B %Y} or "
                f"{other[other != days].iloc[0]:%d %B %Y}; set `date_format`, such as '%d/%m/%Y', or write ISO dates"
            )
    short = ~parts.str.contains(r"\d{4}").to_numpy(bool)
    unclear = short & days.notna().to_numpy() & ~days.dt.year.isin(_PLAIN_YEARS).to_numpy()
    if unclear.any() and last_year is None:
        raise InputError(
            f"{fields.first(unclear[codes])} has no century; set `last_year` to the latest year that can occur, "
            "or a `date_format`, whose %y runs from 1969 to 2068"
        )
    times = lower.str.replace(f"^.*?(?:({_TIME})|$)", r"\1", regex=True).str.lstrip("at, ").str.upper()
    written_out = _in_century(days, short, last_year).dt.strftime("%Y-%m-%d ").astype(TEXT).take(codes)
    whole = written_out.set_axis(times.index) + times
    return pd.to_datetime(whole.str.strip(), format="mixed", errors="coerce", utc=True)


def _under(parts: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    """Each date by the first of `formats` that fits it."""
    days = pd.to_datetime(parts, format=formats[0], errors="coerce")
    for spelling in formats[1:]:
        days = days.fillna(pd.to_datetime(parts[days.isna()], format=spelling, errors="coerce"))
    return days


def _in_century(days: pd.Series, short: np.ndarray | bool, last_year: int | None) -> pd.Series:
    """Put the years that were written with two digits among the hundred that end with `last_year`."""
    if last_year is None:
        return days
    centuries = ((last_year - days.dt.year) // 100).fillna(0) * short
    for shift in set(centuries) - {0}:
        days = days.mask(centuries == shift, days + pd.DateOffset(years=100 * int(shift)))
    return days
