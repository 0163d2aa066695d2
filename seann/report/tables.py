"""The summary as CSV, LaTeX and plain text. Users' names stay text in each."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from seann import store

_FORMULA = r"^(?='*[=+\-@\t\r])"
_TEXT = ("sample", "method", "other", "metric")
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
}


def write_csv(path: str, table: pd.DataFrame) -> None:
    """A name that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = {
        name: {text: re.sub(_FORMULA, "'", text) for text in table[name].unique()} for name in _TEXT if name in table
    }
    with store.atomic(path) as partial:
        table.assign(**{name: table[name].map(texts) for name, texts in safe.items()}).to_csv(partial, index=False)


def read_csv(path: str | Path) -> pd.DataFrame:
    """The inverse of `write_csv`."""
    table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT, str), keep_default_na=False, na_values=[""])
    for name in set(_TEXT) & set(table):
        table[name] = table[name].map(lambda text: re.sub("^'" + _FORMULA[1:], "", text))
    return table


def number(value: float) -> str:
    if pd.isna(value):
        return "n/a"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.2g}"


def _grid(summary: pd.DataFrame, entries: list[str]) -> pd.DataFrame:
    wide = summary.assign(cell=entries).pivot(index="method", columns="metric", values="cell")
    return wide.loc[summary["method"].unique(), summary["metric"].unique()]


def as_text(summary: pd.DataFrame, failed: Mapping[str, str]) -> str:
    """`failed` names the samples that are left out, each with where the model gave NaN."""
    best = summary["rank"].fillna(0) == 1
    grid = _grid(
        summary, [number(mean) + ("*" if top else " ") for mean, top in zip(summary["mean"], best, strict=True)]
    )
    by_method = summary.groupby("method")
    grid["seconds"] = by_method["seconds"].first().map(number)
    grid["blank maps"], grid["undefined"] = by_method["constant_maps"].first(), by_method["undefined"].sum()
    lines = [grid.rename_axis(index=None, columns=None).to_string(), "* no other method is significantly better"]
    if grid["undefined"].any():
        lines.append("An undefined score counts as the worst, unless no method has a score for that sample.")
    named = ", ".join(f"{sample!r} ({where})" for sample, where in list(failed.items())[:5]) + ", ..." * (
        len(failed) > 5
    )
    lines.append(f"Samples left out: {len(failed)}" + f", for NaN or infinity from the model: {named}" * bool(failed))
    return "\n".join(lines) + "\n"


def as_latex(summary: pd.DataFrame) -> str:
    """A booktabs table: each mean with its interval, in bold where no other method is significantly better."""

    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    entries = []
    for row in summary.assign(rank=summary["rank"].fillna(0)).itertuples():
        mean, low, high = (number(value).replace("-", "$-$") for value in (row.mean, row.ci_low, row.ci_high))
        mean = rf"\textbf{{{mean}}}" if row.rank == 1 else mean
        entries.append(rf"{mean} {{\scriptsize ({low}, {high})}}")
    grid = _grid(summary, entries)
    arrows = (
        summary.groupby("metric")["better"]
        .first()
        .map({"lower": r" $\downarrow$", "higher": r" $\uparrow$"})
        .fillna("")
    )
    lines = [
        rf"\begin{{tabular}}{{l{'r' * grid.shape[1]}}}",
        r"\toprule",
        " & ".join(["Method", *(escaped(metric) + arrows[metric] for metric in grid)]) + r" \\",
        r"\midrule",
        *(" & ".join([escaped(str(method)), *row]) + r" \\" for method, row in grid.iterrows()),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
