"""A file's columns with the types that pandas would give them, for a model that was fitted elsewhere."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from seann.config.sections import SheetData
from seann.reading import dates, numbers
from seann.reading.fields import Fields
from seann.reading.numbers import Numbers
from seann.reading.survey import Survey

MISSING = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "None"}  # to pandas


def typed(
    frame: pd.DataFrame, kinds: Mapping[str, str], data: SheetData, survey: Survey, known: Collection[str] = ()
) -> pd.DataFrame:
    """No spelling is merged and no unit is taken off, since the model knows them as they are.

    `kinds` are declared. Among text, the spellings that are `known` as categories aren't missing.
    """
    if frame.attrs.get("typed"):
        return frame
    columns, written = {}, {}
    for name, column in frame.items():
        spelled, kind = Fields.of(column, data.missing), kinds.get(str(name))
        fields = spelled.without(spelled.texts.isin(MISSING).to_numpy(bool))
        as_numbers = Numbers.of(fields)
        is_plain = as_numbers.fits & ~as_numbers.units.astype(bool)
        if kind == "date":
            columns[name] = dates.read(fields, getattr(data, "date_format", None), getattr(data, "last_year", None))
        elif kind == "number" or (kind is None and is_plain.all()):
            written[str(name)] = as_numbers
        elif kind is None and fields.among({"true", "false"}).all():
            truths = fields.by_row(fields.among({"true"}).astype(object))
            columns[name] = truths if truths.isna().any() else truths.astype(bool)
        else:
            absent = spelled.texts.isin([] if kind else MISSING.difference(known)).to_numpy(bool)
            columns[name] = spelled.by_row(spelled.texts.mask(absent).to_numpy(object, na_value=np.nan))
            if absent.any():
                survey.taken_as_missing[str(name)] = spelled.texts[absent].tolist()
            if kind is None and fields.mostly(is_plain):
                survey.notes.append(f"{fields.first(~is_plain)} is no number, so that column is read as text")
    for name, values in numbers.settle(written, data.decimal, frame.attrs["point"], survey).items():
        is_whole = values.notna().all() and written[name].fields.match(r"[-+]?\d{1,15}").all()
        columns[name] = values.astype(np.int64) if is_whole else values
    return pd.DataFrame(columns)[frame.columns]
