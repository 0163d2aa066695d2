"""report.html: one file that needs no network."""

import json
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from seann.modalities.overlays import data_url
from seann.report import tables, verdicts
from seann.report.browsing import GALLERY_BYTES, gallery_data
from seann.report.results import Results

SHOWN = ("columns", "curves", "cost", "differences", "agreement")  # of the figures
Entries = dict[tuple[str, str], dict[str, Any]]  # a summary's rows, by method and metric


@dataclass
class Part:
    """One experiment's part of the page."""

    name: str
    results: Results  # of its first seed
    summary: pd.DataFrame
    runs: list[dict[str, Any]]  # from run.json, one a seed
    pictures: dict[str, bytes]
    colormap: str

    @cached_property
    def entries(self) -> Entries:
        return _entries(self.summary)

    def best(self, metric: str) -> list[str]:
        return [method for (method, own), row in self.entries.items() if own == metric and row["rank"] == 1]

    @property
    def config(self) -> str:
        return json.dumps(self.runs[0]["config"], indent=1, ensure_ascii=False)

    def figure(self, name: str) -> dict[str, Any]:
        with Image.open(BytesIO(self.pictures[name])) as picture:
            width = round(picture.width * 100 / picture.info["dpi"][0])
            picture.thumbnail((2000, 4000))
            source = data_url(picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE), "png")
        return {"source": source, "width": width}


def render(parts: list[Part], summary: pd.DataFrame, claims: pd.DataFrame, record: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["number"] = tables.number
    ranks = tables.mean_ranks(summary)
    return environment.get_template("page.html").render(
        parts=parts,
        record=record,
        is_study="runs" in record,
        galleries=[gallery_data(part.results, part.colormap, GALLERY_BYTES // len(parts)) for part in parts],
        ranks={
            "entries": _entries(ranks),
            "methods": list(ranks["method"].unique()),
            "metrics": list(ranks["metric"].unique()),
        },
        claims=[
            (claim, name, own["verdict"].iloc[0], verdicts.in_words(own))
            for claim, rows in claims.groupby("claim", sort=False)
            for name, own in tables.by_experiment(rows).items()
        ],
    )


def _entries(summary: pd.DataFrame) -> Entries:
    rows = summary.astype(object).where(summary.notna(), None).to_dict("records")
    return {(row["method"], row["metric"]): row for row in rows}
