"""Tables as CSV, and numbers as text. Users' names stay text."""

import re
from io import BytesIO
from pathlib import Path

import pandas as pd

_FORMULA = r"^(?='*[=+\-@\t\r])"
_TEXT = ("experiment", "claim", "sample", "method", "other", "metric")


def as_csv(table: pd.DataFrame) -> bytes:
    """A name that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = table.rename(columns=_as_text)
    for place, (_, column) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(place, column.map({value: _as_text(value) for value in column.unique()}))
    return safe.to_csv(index=False).encode()


def _as_text(value: object) -> object:
    return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value


def read_csv(source: str | Path | bytes) -> pd.DataFrame:
    """The inverse of `as_csv`."""
    file = BytesIO(source) if isinstance(source, bytes) else source
    table = pd.read_csv(file, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""])
    for name in set(_TEXT) & set(table):
        table[name] = table[name].map(lambda text: re.sub("^'" + _FORMULA[1:], "", text))
    return table


def by_experiment(table: pd.DataFrame) -> dict[str | None, pd.DataFrame]:
    """A table that isn't a study's is under None."""
    if "experiment" not in table:
        return {None: table}
    return dict(list(table.groupby("experiment", sort=False, dropna=False)))


def of_experiment(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[table["experiment"] == name] if "experiment" in table else table


def number(value: float) -> str:
    if pd.isna(value):
        return "n/a"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.2g}"


def wide(summary: pd.DataFrame, entries: list[str]) -> pd.DataFrame:
    """One of `entries` for each row of `summary`, with methods down and metrics across."""
    grid = summary.assign(entry=entries).pivot(index="method", columns="metric", values="entry")
    return grid.loc[summary["method"].unique(), summary["metric"].unique()].fillna("")


def marks(summary: pd.DataFrame, mark: str = "†") -> list[str]:
    """For each row: `mark` where the method optimises that metric."""
    return [mark if optimised else "" for optimised in summary.get("optimised", [False] * len(summary))]


def rank_grid(ranks: pd.DataFrame, mark: str = "†") -> pd.DataFrame:
    return wide(ranks, [f"{rank:.2f}{own}" for rank, own in zip(ranks["mean_rank"], marks(ranks, mark), strict=True)])


def mean_ranks(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each method and metric that has one."""
    if "mean_rank" not in summary:
        return summary[:0]
    return summary.dropna(subset="mean_rank").drop_duplicates(["method", "metric"])
