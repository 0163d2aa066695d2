"""The summary as a booktabs table. Users' names stay text."""

import pandas as pd

from seann.report import tables
from seann.report.tables import number

_MARK = r"$^\dagger$"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "},
    }
)


def as_latex(summary: pd.DataFrame) -> str:
    """Each mean with its interval, in bold where no other method is significantly better. A block an experiment."""
    metrics = list(summary["metric"].unique())
    arrows = summary.groupby("metric")["better"].first().map({"lower": r" $\downarrow$", "higher": r" $\uparrow$"})
    blocks = [(name, tables.wide(own, _entries(own))) for name, own in tables.by_experiment(summary).items()]
    if len(ranks := tables.mean_ranks(summary)):
        blocks.append(("Mean rank", tables.rank_grid(ranks, _MARK)))
    lines = [
        rf"\begin{{tabular}}{{l{'r' * len(metrics)}}}",
        r"\toprule",
        _line("Method", *(_escaped(metric) + arrows.fillna("")[metric] for metric in metrics)),
    ]
    for name, grid in blocks:
        lines.append(r"\midrule")
        if name is not None:
            lines.append(_line(_across(rf"\emph{{{_escaped(name)}}}", metrics)))
        lines += [
            _line(_escaped(str(method)), *row)
            for method, row in grid.reindex(columns=metrics, fill_value="").iterrows()
        ]
    lines.append(r"\bottomrule")
    if any(tables.marks(summary)):
        lines.append(_line(_across(rf"\scriptsize {_MARK} The method optimises this score.", metrics)))
    return "\n".join([*lines, r"\end{tabular}"]) + "\n"


def _across(text: str, metrics: list[str]) -> str:
    return rf"\multicolumn{{{len(metrics) + 1}}}{{l}}{{{text}}}"


def _entries(summary: pd.DataFrame) -> list[str]:
    entries = []
    for row in summary.assign(rank=summary["rank"].fillna(0), mark=tables.marks(summary, _MARK)).itertuples():
        mean, low, high = (number(value).replace("-", "$-$") for value in (row.mean, row.ci_low, row.ci_high))
        mean = rf"\textbf{{{mean}}}" if row.rank == 1 else mean
        entries.append(rf"{mean}{row.mark} {{\scriptsize ({low}, {high})}}")
    return entries


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _line(*cells: str) -> str:
    return " & ".join(cells) + r" \\"
