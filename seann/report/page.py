"""report.html: one file that needs no network."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import colormaps

from seann.report import latex, leaders, tables, verdicts
from seann.report.attachments import Attachments, Picture
from seann.report.audit import audit_data
from seann.report.browsing import gallery_data
from seann.report.findings import Audit, Finding
from seann.report.results import Results

PAGE_BYTES = 13_500_000  # for what can be cut. It leaves room for the tables within 15 MB
_ATTACHED, _AUDITED = 0.35, 0.15  # the most that files and the audit take of it. The gallery has the rest
_MOST_COLUMNS = 6  # metrics in one table, so that it fits a printed page
Entries = dict[tuple[str, str], dict[str, Any]]  # a summary's rows, by method and metric


@dataclass
class Part:
    """One experiment's part of the page."""

    name: str
    results: Results  # of its first seed
    summary: pd.DataFrame
    pairs: pd.DataFrame
    runs: list[dict[str, Any]]  # from run.json, one a seed
    audit: Audit
    folder: str  # of its figures
    figures: Mapping[str, bytes]  # by path
    colormap: str
    budget: int  # of bytes

    def __post_init__(self) -> None:
        self.entries = _entries(self.summary)
        self.leads = leaders.leads(self.summary, self.pairs)
        self.verdict = list(leaders.verdict(self.summary, self.pairs))
        self.attachments = Attachments(int(_ATTACHED * self.budget))

    @property
    def config(self) -> str:
        return json.dumps(self.runs[0]["config"], indent=1, ensure_ascii=False)

    def named(self, section: str) -> str:
        """The config's `data` or `model`, in a word."""
        own = self.runs[0]["config"][section]
        source = own.get("name") or own.get("factory") or own.get("path")
        is_standard = own["kind"] in ("fashion_mnist", "cub", "tiny_imagenet")
        return own["kind"] if is_standard or not source else "/".join(PurePath(source).parts[-2:])

    @property
    def has_labels(self) -> bool:
        return bool({"accuracy", "r2"} & self.runs[0]["model"].keys())

    @property
    def shortcuts(self) -> list[Finding]:
        has_places = not self.results.drawing.has_columns
        return [finding for finding in self.audit.findings if finding.is_shortcut(has_places)]

    def picture(self, name: str) -> Picture:
        path = f"{self.folder}/{name}.png"
        return self.attachments.picture(path, self.figures[path])

    def link(self, name: str) -> str:
        """To a table, or a figure's PDF."""
        makers = {
            "summary.csv": lambda: tables.as_csv(self.summary),
            "summary.tex": lambda: latex.as_latex(self.summary).encode(),
            "comparisons.csv": lambda: tables.as_csv(self.pairs),
        }
        if name in makers:
            return self.attachments.link(name, makers[name]())
        return self.attachments.link(f"{self.folder}/{name}", self.figures[f"{self.folder}/{name}"])

    @cached_property
    def data(self) -> dict[str, Any]:
        """For the page's script."""
        results, audit = self.results, audit_data(self.results, self.audit, int(_AUDITED * self.budget))
        left = int((1 - _ATTACHED) * self.budget) - len(json.dumps(audit))
        return results.drawing.layout() | {
            "methods": results.methods,
            "colours": [results.colour(method) for method in results.methods],
            "metrics": results.metrics,
            "directions": [results.outline.scales[metric].better for metric in results.metrics],
            "has_classes": len(results.classes) > 0,
            "has_labels": self.has_labels,
            "palette": colormaps[self.colormap](np.linspace(0, 1, 256), bytes=True)[:, :3].tolist(),
            "audit": audit,
            "gallery": gallery_data(results, left),
        }


def render(parts: list[Part], summary: pd.DataFrame, claims: pd.DataFrame, record: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"number": tables.number, "percent": "{:.0%}".format, "in_tables": _in_tables}
    environment.filters["breakable"] = lambda name: Markup("_<wbr>").join(name.split("_"))
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    ranks, attachments = tables.mean_ranks(summary), Attachments(200_000)
    return environment.get_template("page.html").render(
        parts=parts,
        record=record,
        is_study="runs" in record,
        ranks={
            "entries": _entries(ranks),
            "methods": list(ranks["method"].unique()),
            "metrics": list(ranks["metric"].unique()),
        },
        whole={
            "summary.csv": attachments.link("summary.csv", tables.as_csv(summary)),
            "summary.tex": attachments.link("summary.tex", latex.as_latex(summary).encode()),
        },
        claims=[
            (claim, name, own["verdict"].iloc[0], verdicts.in_words(own))
            for claim, rows in claims.groupby("claim", sort=False)
            for name, own in tables.by_experiment(rows).items()
        ],
    )


def _in_tables(metrics: Sequence[str]) -> list[Sequence[str]]:
    size = math.ceil(len(metrics) / math.ceil(len(metrics) / _MOST_COLUMNS))
    return [metrics[start : start + size] for start in range(0, len(metrics), size)]


def _entries(summary: pd.DataFrame) -> Entries:
    rows = summary.astype(object).where(summary.notna(), None).to_dict("records")
    return {(row["method"], row["metric"]): row for row in rows}
