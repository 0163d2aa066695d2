"""A file's columns with the types that pandas would give them, for a model that was fitted elsewhere."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from seann.basics.errors import blame
from seann.config.sections import SheetData
from seann.modalities.table.footers import without_footers
from seann.reading import dates, numbers, sheets
from seann.reading.fields import Fields
from seann.reading.numbers import Numbers
from seann.reading.rows import plain
from seann.reading.survey import Survey

_MISSING = ["NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"]  # to pandas


def read(path: Path, known: Sequence[str] | None) -> pd.DataFrame:
    """`known` are the columns that the model names. The rows are numbered from 0."""
    key = known[0] if known and "_" not in known[0] else None  # LightGBM writes a space so
    with blame(str(path)):
        frame = without_footers(sheets.read_file(path, key, Survey()), Survey())
        defaults = SheetData(kind="table", task="regression", target_col=None)
        return typed(_named_as(known or [], frame), {}, defaults, Survey()).reset_index(drop=True)


def _named_as(known: Sequence[str], frame: pd.DataFrame) -> pd.DataFrame:
    """`Body Mass` in the file is the model's `body_mass`."""
    lacking = set(known).difference(frame, (name.replace(" ", "_") for name in frame))
    meant = {plain(name): name for name in lacking}
    return frame.rename(columns=lambda name: name if name in known else meant.pop(plain(name), name))


def typed(frame: pd.DataFrame, kinds: Mapping[str, str], data: SheetData, survey: Survey) -> pd.DataFrame:
    """No spelling is merged and no unit is taken off, since the model knows them as they are. `kinds` are declared."""
    if frame.attrs.get("typed"):
        return frame
    columns, written = {}, {}
    for name, column in frame.items():
        fields, kind = Fields.of(column, [*_MISSING, *data.missing]), kinds.get(str(name))
        as_numbers = Numbers.of(fields)
        if kind == "date":
            columns[name] = dates.read(fields, getattr(data, "date_format", None), getattr(data, "last_year", None))
        elif kind == "number" or (kind is None and as_numbers.fits.all() and not as_numbers.units.any()):
            written[str(name)] = as_numbers
        elif kind is None and fields.among({"true", "false"}).all():
            truths = fields.by_row(fields.among({"true"}).astype(object))
            columns[name] = truths if truths.isna().any() else truths.astype(bool)
        else:
            columns[name] = fields.by_row(fields.texts.to_numpy(object))
    for name, values in numbers.settle(written, data.decimal, frame.attrs["point"], survey).items():
        is_whole = values.notna().all() and written[name].fields.match(r"[-+]?\d{1,15}").all()
        columns[name] = values.astype(np.int64) if is_whole else values
    return pd.DataFrame(columns)[frame.columns]
