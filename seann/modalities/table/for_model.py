"""A file's rows for a model that was fitted elsewhere, with the names and kinds of columns that it shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from seann.basics.errors import InputError, blame
from seann.config.sections import SheetData
from seann.modalities.table.as_written import MISSING, typed
from seann.modalities.table.footers import without_footers
from seann.models.trained_columns import Kind, columns_in, kinds_among, kinds_of, texts_known_to
from seann.models.wrapping import Estimator, fitted_names
from seann.reading import sheets
from seann.reading.rows import plain
from seann.reading.spellings import folded
from seann.reading.survey import Survey


def read(path: Path, estimator: Any) -> pd.DataFrame:
    """`estimator` is None for a function or a network. The rows are numbered from 0."""
    known, survey = fitted_names(estimator) or [], Survey()
    key = known[0] if known and "_" not in known[0] else None  # LightGBM writes a space so
    missing = sorted(MISSING - _spellings(estimator))
    settings = SheetData(kind="table", task="regression", target_col=None, missing=missing)
    with blame(str(path)):
        frame = _named_as(known, without_footers(sheets.read_file(path, key, Survey()), Survey()))
        texts = [name for name, kind in _trained_kinds(estimator, frame).items() if kind == "text"]
        frame = typed(frame, dict.fromkeys(texts, "category"), settings, survey, _spellings(estimator))
        if known:
            _require_taken(estimator, frame, survey.notes)
    return frame.reset_index(drop=True)


def require_read_as_trained(estimator: Any, frame: pd.DataFrame, read: Mapping[str, Any]) -> None:
    """For a config, whose data is read without the model. `read` is its survey."""
    known, kinds = _spellings(estimator), _trained_kinds(estimator, frame)
    for name, spellings in read["taken_as_missing"].items():
        for spelling in known.intersection(spellings):
            raise InputError(f"it knows {spelling!r} as a category; list {name!r} in `data.categorical_cols`")
    for name, kind in kinds.items():
        if _differs(frame[name], kind):
            key = "numeric_cols" if kind == "numbers" else "categorical_cols"
            raise InputError(f"it was fitted on {kind} in the column {name!r}; list that in `data.{key}`")
        for spelling in (MISSING - known).intersection(frame[name].unique()):
            raise InputError(f"it knows no category {spelling!r} in the column {name!r}; list that in `data.missing`")
    if fitted_names(estimator):
        _require_taken(estimator, frame, [note for note in read["notes"] if note.startswith("line ")])


def _spellings(estimator: Any) -> set[str]:
    return {text.strip() for text in texts_known_to(estimator)}


def _trained_kinds(estimator: Any, frame: pd.DataFrame) -> dict[str, Kind]:
    return _by_names_in(frame, kinds_of(estimator))


def _by_names_in[Value](frame: pd.DataFrame, fitted: Mapping[str, Value]) -> dict[str, Value]:
    return {name: fitted[own] for name in frame for own in (name.replace(" ", "_"), name) if own in fitted}


def _differs(column: pd.Series, kind: Kind) -> bool:
    return bool(kinds_among(column.unique().tolist()) - {kind})


def _named_as(known: Sequence[str], frame: pd.DataFrame) -> pd.DataFrame:
    """`Body Mass` in the file is the model's `body_mass`."""
    lacking = set(known).difference(frame, (name.replace(" ", "_") for name in frame))
    meant = {plain(name): name for name in lacking}
    return frame.rename(columns=lambda name: name if name in known else meant.pop(plain(name), name))


def _require_taken(estimator: Any, frame: pd.DataFrame, doubts: Sequence[str]) -> None:
    """`doubts` name words among numbers. They may be meant, as among tickets' codes, which the model shows."""
    opening = "".join(f"{doubt}. " for doubt in doubts[:5])
    for name, kind in _trained_kinds(estimator, frame).items():
        if _differs(frame[name], kind):
            raise InputError(f"{opening}The model was fitted on {kind} in the column {name!r}")
    _refuse_misspelt(estimator, frame)
    if doubts:
        model = Estimator(estimator, None, None)
        rows = model.own_columns(frame)
        try:
            getattr(estimator, model.method)(rows)
        except Exception as error:
            raise InputError(f"{opening}The model fails on that: {next(iter(str(error).splitlines()), '')}") from error


def _refuse_misspelt(estimator: Any, frame: pd.DataFrame) -> None:
    """A model may take a category that it doesn't know for none at all, without a word."""
    for name, categories in _by_names_in(frame, dict(columns_in(estimator))).items():
        known = set() if categories is None else {text.strip() for text in categories if isinstance(text, str)}
        alike = {folded(text): text for text in sorted(known)}
        for text in frame[name].unique() if known else ():
            if isinstance(text, str) and text.strip() not in known and folded(text) in alike:
                raise InputError(f"column {name!r} holds {text!r}, and the model knows only {alike[folded(text)]!r}")
