"""What a sheet's target columns say, for each task."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from seann.data import cells
from seann.data.splits import number_classes
from seann.errors import InputError
from seann.tasks import Task

_APPLIES = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}


class Targets(NamedTuple):
    classes: np.ndarray  # the name of each class, label or number; none for a regression of one number
    labels: np.ndarray  # of the known rows: classes (N,), one number (N,), or labels or numbers (N, K)
    known: np.ndarray  # which rows have a target


def names(target_col: str | list[str]) -> list[str]:
    return [target_col] if isinstance(target_col, str) else target_col


def read(frame: pd.DataFrame, columns: list[str], task: Task, numeric: Mapping[str, pd.Series], exact: bool) -> Targets:
    """`numeric` holds the columns that are numbers."""
    if task == "classification":
        if len(columns) > 1:
            raise InputError("`target_col` names several columns, so `task` is multilabel or regression")
        answers = cells.labels(frame[columns[0]], exact)
        known = answers.notna().to_numpy()
        return Targets(*number_classes(answers[known].tolist()), known)
    for name in columns:
        if task == "regression" and name not in numeric:
            raise InputError(f"the target {name!r} is not numeric; is the task classification?")
    values = np.stack([numeric[name] if task == "regression" else _applies(frame[name]) for name in columns], 1)
    known = ~np.isnan(values).any(1)
    if task == "regression" and len(columns) == 1:
        return Targets(np.array([], str), values[known, 0], known)
    return Targets(np.array(columns), values[known], known)


def _applies(column: pd.Series) -> pd.Series:
    text = cells.labels(column).dropna().str.lower()
    for line, value in text[~text.isin(list(_APPLIES))].items():
        raise InputError(
            f"line {line}, column {column.name!r}: {value!r} doesn't say if the label applies; write 1 or 0"
        )
    return text.map(_APPLIES).astype(float).reindex(column.index)


def strata(labels: np.ndarray) -> np.ndarray:
    """What a split keeps in proportion: the classes, where there are any."""
    return labels if labels.dtype.kind == "i" else np.zeros(len(labels), int)
