"""Read a text table, a workbook or a Parquet file into named columns."""

import csv
import io
import re
import unicodedata
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit
from pandas.io.common import get_handle, infer_compression

from seann.config import SheetData
from seann.data.survey import Survey, some
from seann.errors import InputError
from seann.plugins import hint

MAX_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 500_000_000, 1_000_000, 2_000, 100_000_000
TEXT = pd.StringDtype("pyarrow")
_DELIMITERS = ",;\t|"
_BLANKS = " \t\n\0\xa0\u200b\ufeff\u3000"
_END = "\uffff"  # no character of any text
_HEADER_WITHIN = 50  # lines

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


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


def read(data: SheetData, key: str, survey: Survey) -> pd.DataFrame:
    """The table whose header holds the column `key`, indexed by line number.

    Cells are text, but for Parquet's own types. `attrs["typed"]` says that the file marks missing cells itself, and
    `attrs["point"]` that a full stop in a number can only be the decimal mark.
    """
    path = Path(data.path)
    if not path.is_file():
        raise InputError("no such file")
    _within_limits(size=path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError("save this workbook as .xlsx or as CSV")
    if suffix in (".parquet", ".pq"):
        frame = _parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        frame = _workbook(path, key, data.sheet, survey)
    else:
        frame = _text(path, key, data.encoding, survey)
    if frame.empty:
        raise InputError("there are no rows below the header")
    return frame


def _within_limits(size: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"the table is past the limit of {MAX_BYTES // 10**6} MB unpacked, {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns or {MAX_CELLS:,} cells; use a sample of it"
        )


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        _within_limits(rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        table = file.read()
    for field in table.schema:
        if pa.types.is_nested(field.type):
            raise InputError(f"the column {field.name!r} holds lists or records; give each value a column")
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)  # so that an index stays a column
    frame.attrs = {"typed": True, "point": True}
    return frame.set_axis(_distinct_names(table.column_names), axis=1).set_axis(range(1, len(frame) + 1))


def _workbook(path: Path, key: str, wanted: str | None, survey: Survey) -> pd.DataFrame:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        _within_limits(size=sum(member.file_size for member in archive.infolist()))

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs store wrong ones
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            _within_limits(rows=line // 2, columns=len(values) if any(values[MAX_COLUMNS:]) else 1)
            values = (value.total_seconds() if isinstance(value, timedelta) else value for value in values)
            yield line, ["" if value is None else str(value) for value in values]

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if wanted is not None and wanted not in sheets:
            raise InputError(f"no sheet {wanted!r}; {hint(wanted, sheets)}")
        fitting = [wanted] if wanted else [name for name in sheets if _header(rows(sheets[name]), key)]
        if len(fitting) > 1:
            raise InputError(f"the sheets {some(fitting)} all have the column {key!r}; name one in `sheet`")
        name = fitting[0] if fitting else next(iter(sheets))
        if len(sheets) > 1:
            survey.notes.append(f"read the sheet {name!r}, and not {some(other for other in sheets if other != name)}")
        frame = _table(lambda: rows(sheets[name]), key, survey, ragged=True)
    frame.attrs = {"point": True}
    return frame


def _text(path: Path, key: str, encoding: str | None, survey: Survey) -> pd.DataFrame:
    with get_handle(path.absolute(), "rb", compression=infer_compression(path.name, "infer"), is_text=False) as file:
        content = file.handle.read(MAX_BYTES + 1)
    _within_limits(size=len(content))
    if not content.strip():
        raise InputError("the file is empty")
    _within_limits(rows=content.count(b"\n") // 20)  # blank lines and breaks in cells aside; `_table` counts exactly
    encoding = encoding or _encoding(content, survey)

    def rows(delimiter: str, checked: bool = True) -> Iterator[Row]:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding)
        first = lines.readline().removeprefix("\ufeff")
        # The line after the last shows a quote that is still open at the end.
        reader = csv.reader(chain([first], lines, ["\n", _END]), delimiter=delimiter, skipinitialspace=True)
        line = 1
        with suppress(csv.Error):  # a field has outgrown the reader's limit
            for cells in reader:
                if cells == [_END]:
                    return
                if reader.line_num > line and checked and _swallows_rows(cells, delimiter):
                    break
                yield line, cells
                line = reader.line_num + 1
        if checked:
            raise InputError(f"line {line} opens a quote that doesn't close in its cell; remove it, or write it twice")

    def merit(delimiter: str) -> tuple[int, int]:
        """The right delimiter makes a header with the key in it. If none does, the most cells give the best hint."""
        opening = list(islice(rows(delimiter, checked=False), _HEADER_WITHIN))
        header = _header(opening, key)
        return len(header[1]) if header else 0, 0 if header else sum(len(cells) for _, cells in opening)

    delimiter = max(_DELIMITERS, key=merit)
    frame = _table(lambda: rows(delimiter), key, survey)
    frame.attrs = {"point": delimiter == ","}
    return frame


def _encoding(content: bytes, survey: Survey) -> str:
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    encoding, text = str(decoded.original_encoding), decoded.unicode_markup or ""
    if encoding.startswith("utf") and not decoded.contains_replacement_characters:
        return encoding
    # No bytes tell one code page from another. But Western text has few accents in a row, and other scripts have many.
    accent = re.search(r"[^\0-\x7f]", text)
    if encoding != "windows-1252" or not accent or re.search(r"[^\0-\x7f]{4}|\ufffd", text):
        raise InputError("the text is neither Unicode nor Western; name its `encoding`, such as cp1251, cp932 or gbk")
    example = text[max(0, accent.start() - 8) : accent.start() + 8]
    survey.notes.append(f"read as Windows-1252, as in {example!r}; if that is wrong, set `encoding`")
    return encoding


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell with line breaks holds the end of the file, or a whole row's delimiters for each of them."""
    broken = [cell for cell in cells if "\n" in cell]
    is_rows = (cell.count(delimiter) >= (len(cells) - 1) * len(re.findall("\n+", cell)) for cell in broken)
    return cells[-1].endswith(_END) or any(is_rows)


def _header(rows: Iterable[Row], key: str) -> Row | None:
    """Titles and notes may stand above it, and may mention the key, but fill far fewer cells."""
    opening = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, _HEADER_WITHIN)]
    naming = [(line, cells) for line, cells in opening if plain(key) in map(plain, cells)]
    fullest = max((sum(map(bool, cells)) for _, cells in naming), default=0)
    return next((row for row in naming if sum(map(bool, row[1])) > fullest / 2), None)


def _table(rows: Callable[[], Iterator[Row]], key: str, survey: Survey, ragged: bool = False) -> pd.DataFrame:
    """`ragged` says that a row may end early, as a workbook's do."""
    header = _header(rows(), key)
    if header is None:
        line, cells = max(islice(rows(), _HEADER_WITHIN), key=lambda row: sum(map(bool, row[1])), default=(1, []))
        names = [cell.strip() for cell in cells[:50]]
        raise InputError(f"no column {key!r}; {hint(key, names)} (if line {line} is no header, add one above it)")
    start, names = header
    width = max(place for place, name in enumerate(names) if name) + 1
    _within_limits(columns=width)
    if above := [line for line, cells in islice(rows(), _HEADER_WITHIN) if line < start and any(cells)]:
        survey.notes.append(f"skipped {len(above)} line(s) above the header, which is line {start}")

    def fitted(line: int, cells: list[str]) -> list[str]:
        if "".join(cells[width:]).strip(_BLANKS) or (len(cells) < width and not ragged):
            raise InputError(f"line {line} has {len(cells)} fields, and the header (line {start}) {width}: {cells[:3]}")
        return (cells + [""] * width)[:width]

    def samples() -> Iterator[Row]:
        last_name = names[width - 1]
        for line, cells in rows():
            if line <= start or not "".join(cells).strip(_BLANKS):
                continue
            cells = cells if len(cells) == width else fitted(line, cells)
            if last_name in cells[-1] and [cell.strip(_BLANKS) for cell in cells] == names[:width]:
                survey.leave_out("a repeat of the header")  # where files were joined
            else:
                yield line, cells

    body, lines = samples(), array("q")
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    while chunk := list(islice(body, max(200, 20_000 // width))):
        # Each chunk's cells go straight into Arrow: as Python's strings they would take four times the memory.
        numbers, table = zip(*chunk, strict=True)
        for own, values in zip(parts, zip(*table, strict=True), strict=True):
            own.append(pc.utf8_trim(pa.array(values, pa.large_string()), _BLANKS))
        lines.extend(numbers)
        _within_limits(rows=len(lines), columns=width)
    texts = (pa.chunked_array(own, pa.large_string()) for own in parts)
    columns = dict(zip(_distinct_names(names[:width]), map(pd.arrays.ArrowStringArray, texts), strict=True))
    return pd.DataFrame(columns, np.array(lines), copy=False)


def _distinct_names(names: list[str]) -> list[str]:
    names = [unicodedata.normalize("NFC", name) or f"column {place}" for place, name in enumerate(names, 1)]
    if len(set(names)) < len(names):
        raise InputError(f"the header names {max(names, key=names.count)!r} twice")
    return names
