"""The summary as it is printed."""

from collections.abc import Mapping

import pandas as pd

from seann.report import tables, verdicts
from seann.report.tables import number


def as_text(summary: pd.DataFrame, claims: pd.DataFrame, failed: Mapping[str, str]) -> str:
    """`failed` names the samples that are left out, each with where the model gave NaN."""
    blocks = [_heading(name, own) + _means(own) for name, own in tables.by_experiment(summary).items()]
    lines = ["\n\n".join(blocks), "* no other method is significantly better"]
    if any(tables.marks(summary)):
        lines.append("† the method optimises this score, so judge it by the others")
    if summary["undefined"].any():
        lines.append("An undefined score counts as the worst, unless no method has a score for that sample.")
    named = ", ".join(f"{sample!r} ({where})" for sample, where in list(failed.items())[:5])
    named += ", ..." * (len(failed) > 5)
    lines.append(f"Samples left out: {len(failed)}" + f", for NaN or infinity from the model: {named}" * bool(failed))
    if len(ranks := tables.mean_ranks(summary)):
        lines += ["", "Mean rank over the experiments", _ranks(ranks)]
    for claim, rows in claims.groupby("claim", sort=False):
        lines += ["", f"Claim: {claim}"]
        for name, own in tables.by_experiment(rows).items():
            lines.append(f"  {f'{name}: ' if name else ''}{own['verdict'].iloc[0]} ({verdicts.in_words(own)})")
    return "\n".join(lines) + "\n"


def _heading(name: str | None, summary: pd.DataFrame) -> str:
    return "" if name is None else f"{name}: {summary['n'].max():,} samples, {summary['seeds'].max()} seed(s)\n"


def _means(summary: pd.DataFrame) -> str:
    best = summary["rank"].fillna(0) == 1
    signs = [("*" if top else "") + mark for top, mark in zip(best, tables.marks(summary), strict=True)]
    entries = [number(mean) + own.ljust(max(map(len, signs))) for mean, own in zip(summary["mean"], signs, strict=True)]
    grid, by_method = tables.wide(summary, entries), summary.groupby("method")
    grid["seconds"] = by_method["seconds"].first().map(number)
    grid["blank maps"], grid["undefined"] = by_method["constant_maps"].first(), by_method["undefined"].sum()
    return grid.rename_axis(index=None, columns=None).to_string()


def _ranks(ranks: pd.DataFrame) -> str:
    grid, by_metric = tables.rank_grid(ranks), ranks.groupby("metric")
    tests = {
        "critical difference": by_metric["critical_difference"].first().map("{:.2f}".format),
        "Friedman's p": by_metric["friedman_p"].first().map(number),
    }
    return pd.concat([grid, pd.DataFrame(tests).T]).rename_axis(index=None, columns=None).to_string()
