"""Read a table that is saved as text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit
from pandas.io.common import get_handle, infer_compression

from seann.basics.errors import InputError
from seann.reading.rows import (
    HEADER_WITHIN,
    MOST_BYTES,
    Row,
    header_of,
    table_of,
    within_limits,
)
from seann.reading.survey import Survey

_DELIMITERS = ",;\t|"
_END = "\uffff"  # no character of any text


def read(path: Path, key: str | None, encoding: str | None, survey: Survey, has_prose: bool = False) -> pd.DataFrame:
    """Prose has line breaks and commas of its own. There a stray quote shows only by what follows the next one."""
    with get_handle(path.absolute(), "rb", compression=infer_compression(path.name, "infer"), is_text=False) as file:
        content = file.handle.read(MOST_BYTES + 1)
    within_limits(size=len(content))
    if not content.strip():
        raise InputError("the file is empty")
    within_limits(rows=content.count(b"\n") // 20)  # blank lines and breaks in cells aside; `table_of` counts exactly
    encoding = encoding or encoding_of(content, survey)

    def rows(delimiter: str, checked: bool = True) -> Iterator[Row]:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding)
        first = lines.readline().removeprefix("\ufeff")
        # The line after the last shows a quote that is still open at the end.
        ended = chain([first], lines, ["\n", _END])
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=has_prose and checked)
        line = 1
        with suppress(csv.Error):  # a field has outgrown the reader's limit, or goes on after its quote
            for fields in reader:
                if fields == [_END]:
                    return
                if reader.line_num > line and checked and not has_prose and _swallows_rows(fields, delimiter):
                    break
                yield line, fields
                line = reader.line_num + 1
        if checked:
            raise InputError(f"line {line} opens a quote that doesn't close in its cell; remove it, or write it twice")

    def merit(delimiter: str) -> tuple[int, int]:
        """The right delimiter makes a header with the key in it. If none does, the most cells give the best hint."""
        opening = list(islice(rows(delimiter, checked=False), HEADER_WITHIN))
        header = header_of(opening, key)
        return len(header[1]) if header else 0, 0 if header else sum(len(fields) for _, fields in opening)

    delimiter = max(_DELIMITERS, key=merit)
    frame = table_of(lambda: rows(delimiter), key, survey)
    frame.attrs = {"point": delimiter == ","}
    return frame


def encoding_of(content: bytes, survey: Survey) -> str:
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


def _swallows_rows(fields: list[str], delimiter: str) -> bool:
    """Whether a cell holds the end of the file, or has line breaks and delimiters just as rows of the table would."""
    for place, cell in enumerate(fields):
        first, *others = (line.count(delimiter) for line in re.split("\n+", cell))
        ends_fit = bool(others) and (first, others[-1]) == (len(fields) - 1 - place, place)
        if ends_fit or (len(others) > 1 and min(others[:-1]) >= len(fields) - 1 > 1):
            return True
    return fields[-1].endswith(_END)
