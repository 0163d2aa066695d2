"""report.html: one file that needs no network."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from seann.modalities.overlays import data_url
from seann.report import tables
from seann.report.browsing import gallery_data
from seann.report.results import Results


def render(
    results: Results,
    summary: pd.DataFrame,
    run: dict[str, Any],
    figures: dict[str, str],
    bits: list[str],
    colormap: str,
) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["number"] = tables.number
    rows = summary.astype(object).where(summary.notna(), None).to_dict("records")
    return environment.get_template("page.html").render(
        results=results,
        entries={(row["method"], row["metric"]): row for row in rows},
        best={m: [row for row in rows if row["metric"] == m and row["rank"] == 1] for m in results.metrics},
        run=run,
        config=json.dumps(run["config"], indent=1, ensure_ascii=False),
        figures={name: _figure(path) for name, path in figures.items()},
        gallery=gallery_data(results, bits, colormap),
    )


def _figure(path: str) -> dict[str, Any]:
    with Image.open(path) as picture:
        width = round(picture.width * 100 / picture.info["dpi"][0])
        picture.thumbnail((2000, 4000))
        return {
            "source": data_url(picture.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE), "png"),
            "width": width,
        }
