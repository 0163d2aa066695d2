"""A file's rows for a model that was fitted elsewhere, with the names and kinds of columns that it shows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seann.basics.errors import InputError, blame
from seann.config.sections import SheetData
from seann.modalities.table.as_written import typed
from seann.modalities.table.footers import without_footers
from seann.models.column_kinds import kinds_of
from seann.models.wrapping import Estimator, fitted_names
from seann.reading import sheets
from seann.reading.rows import plain
from seann.reading.survey import Survey


def read(path: Path, estimator: Any) -> pd.DataFrame:
    """`estimator` is None for a function or a network. The rows are numbered from 0."""
    known, survey = fitted_names(estimator) or [], Survey()
    key = known[0] if known and "_" not in known[0] else None  # LightGBM writes a space so
    texts = {name for name, kind in kinds_of(estimator).items() if kind == "category"}
    with blame(str(path)):
        frame = _named_as(known, without_footers(sheets.read_file(path, key, Survey()), Survey()))
        kinds = {name: "category" for name in frame if texts & {name, name.replace(" ", "_")}}
        frame = typed(frame, kinds, SheetData(kind="table", task="regression", target_col=None), survey)
        if known and survey.notes:
            _require_answers(Estimator(estimator, None, None), frame, survey.notes)
    return frame.reset_index(drop=True)


def _named_as(known: Sequence[str], frame: pd.DataFrame) -> pd.DataFrame:
    """`Body Mass` in the file is the model's `body_mass`."""
    lacking = set(known).difference(frame, (name.replace(" ", "_") for name in frame))
    meant = {plain(name): name for name in lacking}
    return frame.rename(columns=lambda name: name if name in known else meant.pop(plain(name), name))


def _require_answers(model: Estimator, frame: pd.DataFrame, doubts: Sequence[str]) -> None:
    """A few words among numbers may be meant, as among tickets' codes. The model shows whether they are."""
    try:
        getattr(model.estimator, model.method)(model.own_columns(frame))
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{'; '.join(doubts[:5])}. The model fails on these rows: {cause}") from error
