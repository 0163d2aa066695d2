"""Numbers as people write them: with either decimal mark, thousands marks, a currency or a unit."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seann.basics.errors import InputError
from seann.reading.fields import Fields, matches, replaced
from seann.reading.survey import Survey

_BARE = r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_SYMBOL = "[$¢-¥฿₠-⃀]"
_CURRENCY = rf"[A-Z]{{0,3}}{_SYMBOL}|[A-Z]{{3}}(?= |\d+[.,]\d)|USD|EUR|GBP|CHF|JPY|CNY|INR|(?:Rs|kr|Fr|Rp|R|zł)\.?(?= )"
_DRESSED = re.compile(
    rf"""(?P<lead>[-+(\s]*) (?P<before>{_CURRENCY.replace(" ", "[ ]")})? (?P<inner>[-+(\s]*)
    (?P<digits>[.,]?\d(?:[\d.,']|[ ](?=\d))*(?:[eE][-+]?\d+)?) (?P<tail>[-)\s]*)
    (?!(?:st|nd|rd|th)\b) (?P<after>[^\d\s.,:()/+⁰¹²³⁴-⁹¼-¾⅐-⅞-][^\d,()]{{0,13}}[23]?)? (?P<close>\)?)""",
    re.VERBOSE,
)
_DURATION = r"(?:\d+ days?,? )?\d+:\d\d(?::\d\d(?:\.\d+)?)?"
_REMEDY = "Mend it, list it in `missing`, or list the column in `categorical_cols`"


@dataclass
class Numbers:
    """A column's texts as numbers, under each decimal mark. NaN where a text isn't one."""

    fields: Fields
    under: dict[str, np.ndarray]
    units: np.ndarray  # of each text

    @classmethod
    def of(cls, fields: Fields) -> Numbers:
        digits, units = fields.texts, np.full(len(fields.texts), "", object)
        dressed = ~fields.match(_BARE) & fields.match(".*[0-9０-９].*")
        if dressed.any():
            bare, units[dressed] = zip(*map(_undressed, fields.texts[dressed].tolist()), strict=True)
            digits = replaced(digits, dressed, bare)
        under = {mark: _parsed(digits, mark) for mark in ".,"}
        if (clock := fields.match(_DURATION)).any():
            whole = fields.texts[clock].str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
            under["."][clock] = under[","][clock] = pd.to_timedelta(whole.tolist(), errors="coerce").total_seconds()
            units[clock] = "seconds"
        return cls(fields, under, units)

    @property
    def fits(self) -> np.ndarray:
        return ~(np.isnan(self.under["."]) & np.isnan(self.under[","]))


def if_plain(column: pd.Series, decimal: str | None, point: bool) -> tuple[pd.Series, str | None] | None:
    """Floats, if every cell is empty or is a number as a program writes it; and the decimal mark as now known.

    That is usual, and takes a tenth of the time. `decimal` and `point` are as for `settle`.
    """
    fields = pa.array(column)

    def has(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(fields, pattern)).as_py())

    try:
        pointed = pc.replace_substring(pc.if_else(pc.equal(fields, ""), None, fields), ",", ".")
        values = pc.cast(pointed, pa.float64())
    except pa.ArrowInvalid:
        return None
    marks = [mark for mark in ".," if has(re.escape(mark))]
    if len(marks) > 1 or has("^0[0-9]") or (marks and decimal not in (None, *marks)):
        return None
    if marks and not (decimal or (point and marks == ["."]) or has(r"[.,](\d{1,2}$|\d{4})")):  # 1.250 may be 1250
        return None
    return pd.Series(values.to_numpy(zero_copy_only=False), column.index, name=column.name), next(iter(marks), decimal)


def _undressed(text: str) -> tuple[str, str]:
    """The signed digits and the unit; no digits for what isn't a number. An accountant's (12.50) is negative."""
    narrow = re.sub(r"[\uff01-\uff5e\uffe0-\uffe6\s]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    parts = _DRESSED.fullmatch(narrow.replace("−", "-").replace("–", "-").replace("’", "'"))
    marks = "".join("".join(parts.group("lead", "inner", "tail", "close")).split()) if parts else None
    if parts is None or marks not in ("", "+", "-", "()") or ("-" in parts["tail"] and parts["after"]):
        return "", ""
    unit = " ".join(filter(None, parts.group("before", "after"))).strip()
    return "-" * (marks in ("-", "()")) + parts["digits"], unit


def _parsed(digits: pd.Series, mark: str) -> np.ndarray:
    point, group = re.escape(mark), "[, ']" if mark == "." else "[. ']"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})*|(?:{group}\d\d)+){group}\d{{3}})"  # or India's 1,23,456
    fits = matches(digits, rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
    texts, values = digits[fits], np.full(len(digits), np.nan)
    for character in group[1:-1]:
        texts = texts.str.replace(character, "", regex=False)
    values[fits] = texts.str.replace(",", ".", regex=False).astype("float64[pyarrow]")
    return values


def settle(columns: Mapping[str, Numbers], decimal: str | None, point: bool, survey: Survey) -> dict[str, pd.Series]:
    """Each column by row. One decimal mark holds for the file; unless it is given, the values say which.

    `point` says that a full stop can only be the decimal mark, as between commas.
    """
    votes = {mark: sum(np.isfinite(own.under[mark]).sum() for own in columns.values()) for mark in ".,"}
    undecided = decimal is None and votes["."] == votes[","]
    mark = decimal or max(votes, key=votes.__getitem__)
    for name, own in columns.items():
        values, fields = own.under[mark], own.fields
        if np.isnan(values).any():
            raise InputError(
                f"{fields.first(np.isnan(values))} is not a number, though most of its column is. {_REMEDY}"
            )
        unclear = own.under["."] != own.under[","]
        if undecided and point:
            unclear &= fields.texts.str.contains(",", regex=False).to_numpy(bool)
        if undecided and unclear.any():
            raise InputError(
                f"{fields.first(unclear)} may have a decimal or a thousands mark; set `decimal` to '.' or ','"
            )
        if unit := _one_unit(own):
            survey.notes.append(f"column {name!r} is read as numbers in {unit!r}")
    return {name: own.fields.by_row(own.under[mark]) for name, own in columns.items()}


def _one_unit(numbers: Numbers) -> str:
    """5 beside $5 is the same. 500 beside 5k, and 0.5 beside 50%, are not."""
    units = pd.unique(numbers.units)
    meanings = {unit: re.sub(r"(?<=[a-z]{2})s?\.?$", "", unit) for unit in units}  # "1 year" beside "2 years"
    if any(re.fullmatch(_SYMBOL, unit) for unit in units):
        meanings.pop("", None)
    usual = next(iter(meanings), "")
    for unit, meaning in meanings.items():
        if meaning != meanings[usual]:
            fields, example = numbers.fields, numbers.fields.texts[numbers.units == usual].iloc[0]
            raise InputError(
                f"{fields.first(numbers.units == unit)} has another unit than {example!r}. "
                "Use one unit, or list the column in `categorical_cols`"
            )
    return usual


def refuse_codes(numbers: Numbers) -> None:
    """01234 and 1234 are one number, but two postcodes."""
    fields = numbers.fields
    padded = fields.match(r"0\d\d+")
    clashing = padded & np.isin(numbers.under["."], numbers.under["."][~padded]) if padded.any() else padded
    if clashing.any():
        raise InputError(
            f"{fields.first(clashing)} is also there without its zeros. "
            "List the column in `categorical_cols` if these are codes, or else in `numeric_cols`"
        )
