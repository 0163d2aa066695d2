"""Read a CSV or Parquet file, as people and spreadsheets save them, into named columns."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from clevercsv import Detector

from seann.errors import InputError
from seann.plugins import hint

MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 100_000_000, 1_000_000, 2_000


def plain(name: object) -> str:
    """A column's name without its letter case, spaces and punctuation between words."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def column(name: str, names: Iterable[str]) -> str:
    """The one of `names` that `name` means."""
    names = list(names)
    matches = [name] if name in names else [other for other in names if plain(other) == plain(name)]
    if len(matches) != 1:
        raise InputError(f"{'several columns match' if matches else 'no column'} {name!r}; {hint(name, names)}")
    return matches[0]


def read(path: Path, key: str) -> pd.DataFrame:
    """The table whose header holds the column `key`, indexed by line number. A CSV's cells stay text."""
    if not path.is_file():
        raise InputError("no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"the file is past the limit of {MAX_BYTES // 10**6} MB; use a sample of its rows")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError("this is a workbook; export its sheet as CSV UTF-8")
    frame = _parquet(path) if path.suffix.lower() in (".parquet", ".pq") else _csv(path, key)
    if frame.empty:
        raise InputError("there are no rows below the header")
    return frame


def _within_limits(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_BYTES:
        raise InputError(
            f"the table is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_BYTES:,} cells"
        )


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    size = read_metadata(path)
    _within_limits(size.num_rows, size.num_columns)
    frame = pd.read_parquet(path).rename(columns=str)
    return frame.set_axis(range(1, len(frame) + 1))


def _csv(path: Path, key: str) -> pd.DataFrame:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"the file is not UTF-8 (byte {error.start}); save it as CSV UTF-8") from None
    if not text.strip():
        raise InputError("the file is empty")
    _within_limits(text.count("\n") - 1, 1)
    opening = "\n".join(line for line in text[:200_000].split("\n")[:60] if line.strip())
    dialect = Detector().detect(opening, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    numbered = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    rows = {line: cells for line, cells in numbered if any(cells)}

    # Titles and notes may stand above the header, and may mention the key, but fill fewer cells.
    first = list(rows)[:50]
    headers = [line for line in first if plain(key) in map(plain, rows[line])]
    start = max(headers or first, key=lambda line: sum(map(bool, rows[line])), default=0)
    names = rows.get(start, [])
    column(key, names)
    _within_limits(len(rows) - 1, len(names))
    width = max(i for i, name in enumerate(names) if name) + 1
    body = {line: cells for line, cells in rows.items() if line > start and cells != names}
    for line, cells in body.items():
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"line {line} has {len(cells)} fields, and the header (line {start}) {width}: {cells[:3]}")
    names = [name or f"column {place + 1}" for place, name in enumerate(names[:width])]
    if len(set(names)) < width:
        raise InputError(f"the header names {max(names, key=names.count)!r} twice")
    frame = pd.DataFrame([cells[:width] for cells in body.values()], list(body), names, dtype=object)
    if not rows[start][0] and frame.iloc[:, 0].str.isdigit().all() and frame.iloc[:, 0].is_unique:
        frame = frame.iloc[:, 1:]  # the row numbers that pandas and R write, which can give away a sorted target
    frame.attrs["delimiter"] = delimiter
    return frame
