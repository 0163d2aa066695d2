"""A DataFrame as finite numbers, and back with its own columns, types and missing values."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# Stands for NaN, which a batch may not hold. Anything near it counts, since the check of a model scales its rows.
MISSING = -1e305


def coded(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers), MISSING, numbers)


def decoded(numbers: np.ndarray) -> np.ndarray:
    return np.where(numbers < MISSING / 1000, np.nan, numbers)


class _Column(NamedTuple):
    name: Any
    dtype: Any
    values: Any  # a pandas array of what each code stands for. None where a number stands for itself

    def decode(self, numbers: np.ndarray) -> pd.Series:
        if self.values is not None:
            return pd.Series(self.values.take(numbers.astype(np.intp)), dtype=self.dtype, copy=False)
        own = decoded(numbers)
        return pd.Series(own.astype(self.dtype, copy=False), copy=False)


class Codes:
    def __init__(self, columns: list[_Column]) -> None:
        self.columns = columns

    @classmethod
    def of(cls, frame: pd.DataFrame) -> tuple[Codes, np.ndarray]:
        """Also the frame's rows in them."""
        columns, rows = [], np.empty(frame.shape)
        for place, (name, column) in enumerate(frame.items()):
            if _stands_for_itself(column):
                rows[:, place], values = coded(column.to_numpy(float)), None
            else:
                rows[:, place] = codes = pd.factorize(column, use_na_sentinel=False)[0]
                values = column.array.take(np.unique(codes, return_index=True)[1])
            columns.append(_Column(name, column.dtype, values))
        return cls(columns), rows

    def frame(self, rows: np.ndarray) -> pd.DataFrame:
        by_column = zip(self.columns, np.ascontiguousarray(rows.T), strict=True)
        return pd.DataFrame({column.name: column.decode(numbers) for column, numbers in by_column}, copy=False)

    def shown(self, rows: np.ndarray) -> list[list[float | str]]:
        """Each cell as a number, NaN if it is missing, or else as text."""
        frame = self.frame(rows)
        for name, column in frame.items():
            is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
            frame[name] = column.astype(float) if is_number else column.astype(object).fillna("missing").map(str)
        return frame.astype(object).to_numpy().tolist()

    def as_json(self) -> str:
        def listed(values: Any) -> list[Any] | None:
            return None if values is None else [None if pd.isna(value) else value for value in values.tolist()]

        return json.dumps([(name, str(dtype), listed(values)) for name, dtype, values in self.columns], default=str)

    @classmethod
    def from_json(cls, text: str) -> Codes:
        def restored(values: list[Any] | None, dtype: str) -> Any:
            return values and pd.Series([np.nan if value is None else value for value in values], dtype=dtype).array

        columns = [(name, dtype, restored(values, dtype)) for name, dtype, values in json.loads(text)]
        return cls(
            [_Column(name, dtype if values is None else values.dtype, values) for name, dtype, values in columns]
        )


def _stands_for_itself(column: pd.Series) -> bool:
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "biuf":
        return False
    return not (column.astype(float).abs() > (2**53 if column.dtype.kind in "iu" else 1e300)).any()
