"""From a file's rows of fields to named columns, within the limits."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.reading.survey import Survey

MOST_BYTES, MOST_ROWS, MOST_COLUMNS, MOST_FIELDS = 500_000_000, 1_000_000, 2_000, 100_000_000
HEADER_WITHIN = 50  # lines
_BLANKS = " \t\n\0\xa0\u200b\ufeff\u3000"

Row = tuple[int, list[str]]  # the line that it starts on, and its fields


def plain(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation between words."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def within_limits(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MOST_BYTES or rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_FIELDS:
        raise InputError(
            f"the table is past the limit of {MOST_BYTES // 10**6} MB unpacked, {MOST_ROWS:,} rows, {MOST_COLUMNS:,} "
            f"columns or {MOST_FIELDS:,} cells; use a sample of it"
        )


def header_of(rows: Iterable[Row], key: str | None) -> Row | None:
    """Titles and notes may stand above it, and may mention the key, but fill far fewer fields.

    Without a `key`, a column's name, the header is a row of words.
    """
    opening = [(line, [cell.strip() for cell in fields]) for line, fields in islice(rows, HEADER_WITHIN)]
    naming = [(line, fields) for line, fields in opening if _may_be_header(fields, key)]
    fullest = max((sum(map(bool, fields)) for _, fields in naming), default=0)
    return next((row for row in naming if sum(map(bool, row[1])) > fullest / 2), None)


def _may_be_header(fields: list[str], key: str | None) -> bool:
    if key is not None:
        return plain(key) in map(plain, fields)
    return sum(any(map(str.isalpha, cell)) for cell in fields) > sum(map(bool, fields)) / 2


def table_of(rows: Callable[[], Iterator[Row]], key: str | None, survey: Survey, ragged: bool = False) -> pd.DataFrame:
    """`ragged` says that a row may end early, as a workbook's do."""
    header = header_of(rows(), key)
    if header is None:
        line, fields = max(islice(rows(), HEADER_WITHIN), key=lambda row: sum(map(bool, row[1])), default=(1, []))
        names = [cell.strip() for cell in fields[:50]]
        lack = "found no header" if key is None else f"no column {key!r}; {hint(key, names)}"
        raise InputError(f"{lack} (if line {line} is no header, add one above it)")
    start, names = header
    width = max(place for place, name in enumerate(names) if name) + 1
    within_limits(columns=width)
    if above := [line for line, fields in islice(rows(), HEADER_WITHIN) if line < start and any(fields)]:
        survey.notes.append(f"skipped {len(above)} line(s) above the header, which is line {start}")

    def fitted(line: int, fields: list[str]) -> list[str]:
        if "".join(fields[width:]).strip(_BLANKS) or (len(fields) < width and not ragged):
            raise InputError(
                f"line {line} has {len(fields)} fields, and the header (line {start}) {width}: {fields[:3]}"
            )
        return (fields + [""] * width)[:width]

    def samples() -> Iterator[Row]:
        last_name = names[width - 1]
        for line, fields in rows():
            if line <= start or not "".join(fields).strip(_BLANKS):
                continue
            fields = fields if len(fields) == width else fitted(line, fields)
            if last_name in fields[-1] and [cell.strip(_BLANKS) for cell in fields] == names[:width]:
                survey.leave_out("a repeat of the header")  # where files were joined
            else:
                yield line, fields

    return _as_frame(samples(), distinct_names(names[:width]))


def _as_frame(body: Iterator[Row], names: list[str]) -> pd.DataFrame:
    width, lines = len(names), array("q")
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    while chunk := list(islice(body, max(200, 20_000 // width))):
        # Each chunk's fields go straight into Arrow: as Python's strings they would take four times the memory.
        numbers, table = zip(*chunk, strict=True)
        for own, values in zip(parts, zip(*table, strict=True), strict=True):
            own.append(pc.utf8_trim(pa.array(values, pa.large_string()), _BLANKS))
        lines.extend(numbers)
        within_limits(rows=len(lines), columns=width)
    texts = (pa.chunked_array(own, pa.large_string()) for own in parts)
    columns = dict(zip(names, map(pd.arrays.ArrowStringArray, texts), strict=True))
    return pd.DataFrame(columns, np.array(lines), copy=False)


def distinct_names(names: list[str]) -> list[str]:
    names = [unicodedata.normalize("NFC", name) or f"column {place}" for place, name in enumerate(names, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"the header names {max(names, key=names.count)!r} twice")
    return names
