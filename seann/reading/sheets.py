"""Read a text table, a workbook or a Parquet file into named columns."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
lazy from openpyxl import load_workbook
lazy from pyarrow.parquet import ParquetFile

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.config.sections import SheetData
from seann.reading import delimited
from seann.reading.rows import MOST_COLUMNS, Row, distinct_names, header_of, plain, table_of, within_limits
from seann.reading.survey import Survey, some

TEXT = pd.StringDtype("pyarrow")


def column(name: str, names: Iterable[str]) -> str:
    """The one of `names` that `name` means."""
    names = list(names)
    matches = [name] if name in names else [other for other in names if plain(other) == plain(name)]
    if len(matches) != 1:
        raise InputError(f"{'several columns match' if matches else 'no column'} {name!r}; {hint(name, names)}")
    return matches[0]


def read(data: SheetData, key: str | None, survey: Survey, has_prose: bool = False) -> pd.DataFrame:
    """The table whose header holds the column `key`, indexed by line number.

    Cells are text, but for Parquet's own types. `attrs["typed"]` says that the file marks missing cells itself, and
    `attrs["point"]` that a full stop in a number can only be the decimal mark.
    """
    path = Path(str(data.path))
    if not path.is_file():
        raise InputError("no such file")
    within_limits(size=path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError("save this workbook as .xlsx or as CSV")
    if suffix in (".parquet", ".pq"):
        frame = _parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        frame = _workbook(path, key, data.sheet, survey)
    else:
        frame = delimited.read(path, key, data.encoding, survey, has_prose)
    if frame.empty:
        raise InputError("there are no rows below the header")
    return frame


def read_file(path: Path, key: str | None, survey: Survey) -> pd.DataFrame:
    """As `read`, where there is no config."""
    return read(SheetData(kind="table", path=str(path), task="regression", target_col=None), key, survey)


def _parquet(path: Path) -> pd.DataFrame:
    with ParquetFile(path) as file:
        within_limits(rows=file.metadata.num_rows, columns=file.metadata.num_columns)
        table = file.read()
    for field in table.schema:
        if pa.types.is_nested(field.type):
            raise InputError(f"the column {field.name!r} holds lists or records; give each value a column")
    frame = table.to_pandas(ignore_metadata=True, date_as_object=False)  # so that an index stays a column
    frame.attrs = {"typed": True, "point": True}
    return frame.set_axis(distinct_names(table.column_names), axis=1).set_axis(range(1, len(frame) + 1))


def _workbook(path: Path, key: str | None, wanted: str | None, survey: Survey) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        within_limits(size=sum(member.file_size for member in archive.infolist()))

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs store wrong ones
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            within_limits(rows=line // 2, columns=len(values) if any(values[MOST_COLUMNS:]) else 1)
            values = (value.total_seconds() if isinstance(value, timedelta) else value for value in values)
            yield line, ["" if value is None else str(value) for value in values]

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        if wanted is not None and wanted not in sheets:
            raise InputError(f"no sheet {wanted!r}; {hint(wanted, sheets)}")
        fitting = [wanted] if wanted else [name for name in sheets if header_of(rows(sheets[name]), key)]
        if len(fitting) > 1:
            sought = f"the column {key!r}" if key else "a table"
            raise InputError(f"the sheets {some(fitting)} all have {sought}; name one in `sheet`")
        name = fitting[0] if fitting else next(iter(sheets))
        if len(sheets) > 1:
            survey.notes.append(f"read the sheet {name!r}, and not {some(other for other in sheets if other != name)}")
        frame = table_of(lambda: rows(sheets[name]), key, survey, ragged=True)
    frame.attrs = {"point": True}
    return frame
