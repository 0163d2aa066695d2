"""A table in memory or in a file, with the rows that its removed columns are drawn from."""

from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from seann.basics.errors import InputError, blame
from seann.basics.seeds import generator
from seann.features.columns import Columns
from seann.features.given import checked
from seann.modalities.case import Case, Request
from seann.modalities.explanation import Explanation
from seann.modalities.table import for_model
from seann.modalities.table.codes import Codes, decoded
from seann.modalities.table.explanation import TableExplanation
from seann.modalities.table.records import Records
from seann.modalities.table.shortcut import shortcut_for
from seann.models.wrapping import estimator_of, fitted_names, places_among

_MOST_BACKGROUND = 10_000
_FAR_FROM_ZERO = 5  # where most of a column lies beyond this, it isn't standardised
_ASK = "a removed column takes its values from other rows, so give some, such as training rows, as `background`"


class TableCase(Case):
    draws_from_background = True
    best_method = "Shapley"
    features: Columns

    def __init__(self, request: Request, inputs: Any) -> None:
        table, others = _tables(request, inputs)
        self.ids = list(table.index) if request.is_explaining else range(len(table))
        self._count = len(table)
        if others is None:
            _require_meaning_of_zero(table, request)
        rows = table if others is None else _joined(table, others, request.seed)
        self._codes, self._rows = Codes.of(rows)
        is_numbers = all(dtype.kind in "biuf" for dtype in rows.dtypes) and not rows.isna().any(axis=None)
        is_frame = isinstance(inputs, (pd.DataFrame, pd.Series, Path))
        is_torch = isinstance(request.source.model, nn.Module)
        can_be_coded = others is not None and request.columns is None and not is_torch
        stays_numbers = is_numbers and (request.needs_numbers or not is_frame)
        if can_be_coded and not stays_numbers:
            try:
                self._take_records(request, is_frame)
                return
            except InputError:
                if not is_numbers or estimator_of(request.source.model) is not None:  # else it may take tensors
                    raise
        self._take_numbers(request, table if is_frame else inputs, rows)

    def _take_records(self, request: Request, is_frame: bool) -> None:
        """The model gets a DataFrame with the columns' own types, or an array with its missing values."""
        model, rows, names = request.source.model, self._rows, self._names
        decode, owner = self._codes.frame if is_frame else decoded, list(range(len(names)))
        if is_frame and request.is_explaining and (short := shortcut_for(model, self._codes, rows)):
            model, rows, decode, owner = short.last_step, short.rows, short.decode, short.owner
        inputs, background = torch.from_numpy(rows).split([self._count, len(rows) - self._count])
        self.features = Records(decode, owner, names, background)
        self.model = request.predictor(model, self.features)
        self.inputs = self.model.accept(inputs, request.ids)

    def _take_numbers(self, request: Request, inputs: Any, rows: pd.DataFrame) -> None:
        background = checked(rows[self._count :], "background", "cpu") if len(rows) > self._count else None
        names = self._names if request.columns is None else None
        self.features = Columns(rows.shape[1], request.columns, None, names, background)
        self.model = request.predictor(None, self.features)
        self.inputs = self.model.accept(inputs, request.ids)
        self.features.background = None if background is None else background.to(self.inputs)

    @property
    def _names(self) -> list[str]:
        return [str(column.name) for column in self._codes.columns]

    def others(self, request: Request) -> Tensor:
        assert self.features.background is not None
        return self.features.background

    def explanations(self, places: range, found: list[dict[str, Any]]) -> list[Explanation]:
        names, data = self._names, self._codes.shown(self._rows[places])
        if self.features.n < len(names):  # a feature of several inputs is shown by its largest
            parts = [np.flatnonzero(self.features.owner == feature) for feature in range(self.features.n)]

            def shown(row: list[Any], own: np.ndarray) -> Any:
                return row[own[0]] if len(own) == 1 else self._names[max(own, key=row.__getitem__)]

            data = [[shown(row, own) for own in parts] for row in data]
            names = [" + ".join(names[place] for place in own) for own in parts]
        return [TableExplanation(features=names, data=row, **own) for row, own in zip(data, found, strict=True)]


def _tables(request: Request, inputs: Any) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The inputs and the background, with the same columns."""
    table, background = _as_frame(inputs, "inputs", request), request.background
    if len(table) == 0:
        raise InputError("inputs hold no sample")
    if background is None:
        return table, table if isinstance(inputs, Path) and len(table) >= 20 else None
    with blame("background"):
        if isinstance(background, Number):
            background = np.full((1, table.shape[1]), background)
        others = _as_frame(background, "rows", request)
        is_named = not isinstance(table.columns, pd.RangeIndex) and not isinstance(others.columns, pd.RangeIndex)
        if is_named and (missing := [name for name in table if name not in others]):
            raise InputError(f"it lacks the columns {missing}")
        if len(others) == 0 or not (is_named or others.shape[1] == table.shape[1]):
            raise InputError(f"it has shape {others.shape}; expected some rows of {table.shape[1]} columns")
    others = others[table.columns] if is_named else others.set_axis(table.columns, axis=1)
    return table.infer_objects() if isinstance(inputs, pd.Series) else table, others


def _as_frame(given: Any, what: str, request: Request) -> pd.DataFrame:
    """To explain, columns that an estimator doesn't know are left out, such as a file's target."""
    if isinstance(given, (str, Path)):
        given = for_model.read(Path(given), estimator_of(request.source.model))
    if isinstance(given, pd.Series):
        given = given.to_frame().T
    if not isinstance(given, pd.DataFrame):
        rows = given[None] if getattr(given, "ndim", 2) == 1 else given
        return pd.DataFrame(checked(rows, what, "cpu", finite=False).double().numpy())
    if given.columns.has_duplicates:
        raise InputError(f"{what} have the column {given.columns[given.columns.duplicated()][0]!r} twice")
    known = fitted_names(estimator_of(request.source.model))
    with blame("model"):
        return given.iloc[:, sorted(places_among(known, list(given)))] if known and request.is_explaining else given


def _joined(table: pd.DataFrame, others: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The inputs, and then the background in a random order, so that its first rows are a fair sample."""
    others = others.iloc[generator(seed, "background").permutation(len(others))[:_MOST_BACKGROUND]]
    rows = pd.concat([table, others], ignore_index=True)
    for name, dtype in others.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and rows[name].dtype != dtype:  # the training's order comes first
            new = pd.Index(rows[name].dropna().unique()).difference(dtype.categories)
            rows[name] = rows[name].astype(pd.CategoricalDtype(dtype.categories.append(new), dtype.ordered))
    return rows


def _require_meaning_of_zero(table: pd.DataFrame, request: Request) -> None:
    """Without a background, a removed column is zero. That is the mean of a standardised column, and else nothing."""
    if request.is_explaining and not isinstance(request.source.model, nn.Module):
        raise InputError(f"background: {_ASK}")
    for name, column in table.items():
        if column.dtype.kind not in "biuf" or column.astype(float).abs().median() > _FAR_FROM_ZERO:
            raise InputError(f"background: zero means nothing in the column {name!r}; {_ASK}, or 0 to insist")
