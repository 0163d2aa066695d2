"""A table as model inputs. Every statistic comes from the training rows alone."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from seann.config import TableData
from seann.data import cells, sheets, targets
from seann.data.splits import split
from seann.errors import InputError, blame

MAX_CATEGORIES = 32  # the rarer ones share one input
MAX_INPUT_VALUES = 100_000_000


def prepare(data: TableData, seed: int) -> dict[str, Any]:
    """The arrays of the data artifact."""
    with blame(data.path):
        frame = sheets.read(Path(data.path), targets.names(data.target_col)[0])
        _refuse_totals(frame)
        wanted = [sheets.column(name, frame) for name in targets.names(data.target_col)]
        deleted, dated, categorical = (
            _named(frame, key, getattr(data, key)) for key in ("cols_to_delete", "datetime_cols", "categorical_cols")
        )
        # Sorted, so that the order of a file's columns changes nothing.
        names = [name for name in sorted(frame, key=sheets.plain) if name not in {*wanted, *deleted}]
        names = [name for name in names if len(cells.tidy(frame[name]))]
        if not names:
            raise InputError("no column is left to explain")
        dated |= {name for name in names if name not in categorical and _all_dates(frame[name])}
        regression = data.task == "regression"
        maybe = [name for name in names if name not in dated | categorical] + wanted * regression
        numeric = cells.numbers(frame[maybe], data.decimal)
        classes, labels, known = targets.read(frame, wanted, data.task, numeric, wanted[0] in categorical)

        columns = {}
        for name in names:
            if name in dated:
                values = cells.dates(frame[name], data.date_format)
            else:
                values = numeric[name] if name in numeric else cells.categories(frame[name], name in categorical)
            columns[name] = values[known]
        if data.task == "classification" and not 2 <= len(classes) <= max(20, len(labels) / 2):
            raise InputError(f"the target {wanted[0]!r} has {len(classes)} classes in {len(labels)} rows; check `task`")
        table = pd.DataFrame(columns)
        table[wanted] = labels.reshape(len(labels), -1)
        # Copies of a row stay on one side.
        groups = table.groupby([*names, *wanted], sort=False, dropna=False).ngroup()
        test = split(targets.strata(labels), groups.to_numpy(), data.test_share, seed)
        parts = []
        for values in columns.values():
            parts.append(_encode(values, ~test))
            if sum(part.size for part in parts) > MAX_INPUT_VALUES:
                raise InputError(f"once its categories are encoded, the table is past {MAX_INPUT_VALUES:,} values")
    return {
        "ids": np.flatnonzero(known).astype(str),
        "labels": labels,
        "classes": classes,
        "train": ~test,
        "test": test,
        "inputs": np.concatenate(parts, axis=1),
        "columns": np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts]),
        "names": np.array(names),
    }


def _named(frame: pd.DataFrame, key: str, names: list[str]) -> set[str]:
    with blame(key):
        return {sheets.column(name, frame) for name in names}


def _refuse_totals(frame: pd.DataFrame) -> None:
    for name, cell in frame.iloc[-1].items():
        is_label = re.fullmatch(r"(grand )?totals?:?|sum|mean|average", str(cell), re.IGNORECASE)
        if is_label and (frame[name] == cell).sum() == 1:
            raise InputError(f"line {frame.index[-1]} looks like a summary ({cell!r}), not a sample; remove it")


def _all_dates(values: pd.Series) -> bool:
    return all(re.match(cells.DATE, value) for value in cells.tidy(values))


def _encode(values: pd.Series, train: np.ndarray) -> np.ndarray:
    """One source column -> (rows, parts), centred, so that zero, the baseline, is the training mean."""
    if values.dtype == object:
        raw = pd.factorize(values)[0][:, None]  # by first appearance, so that spelling can't reorder the inputs
        hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False)
        steps = make_pipeline(hot, StandardScaler(with_std=False))
    else:
        if pd.api.types.is_datetime64_any_dtype(values):
            when = values.dt
            raw = np.stack(
                [when.year, when.month, when.day, when.day_of_week, when.hour + when.minute / 60], 1, dtype=float
            )
        else:
            raw = values.to_numpy(float)[:, None]
        steps = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    return steps.fit(raw[train]).transform(raw).astype(np.float32)
