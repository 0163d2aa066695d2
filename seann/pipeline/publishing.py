"""Results are stored under their digest, as bundles. What a user opens are copies of those under fixed names."""

import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from seann.pipeline.jobs import Plan

TABLES = ("scores.csv", "summary.csv", "comparisons.csv", "claims.csv", "summary.tex", "summary.txt", "run.json")


def is_published(bundles: Iterable[str | Path], results: str | Path) -> bool:
    """Whether every file of the bundles lies in `results`, whole and unchanged."""
    try:
        for bundle in bundles:
            with zipfile.ZipFile(bundle) as archive:
                if any(zlib.crc32(Path(results, own.filename).read_bytes()) != own.CRC for own in archive.infolist()):
                    return False
    except OSError, zipfile.BadZipFile:
        return False
    return True


def closing_words(plan: Plan) -> str:
    """The summary and the report's path, if they are up to date."""
    bundles = [path for job in plan.jobs if job.rule.startswith("publish_") for path in job.inputs["bundles"]]
    if not is_published(bundles, plan.results):
        return ""
    table = Path(plan.results, "summary.txt").read_text(encoding="utf-8")
    return f"\n{table}\nOpen {Path(plan.results, 'report.html').absolute()}"
