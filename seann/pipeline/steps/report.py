"""Write report.html."""

import json

from seann import store
from seann.pipeline.steps.result_settings import ReportSettings
from seann.report import page
from seann.report.findings import Audit
from seann.report.outline import RunFiles
from seann.report.results import Results
from seann.report.tables import of_experiment, read_csv

_TABLES = ("summary.csv", "comparisons.csv", "claims.csv")


def write(
    tables: str, figures: list[str], audits: list[str], files: list[RunFiles], bundle: str, settings: ReportSettings
) -> None:
    """The lists have an entry for each experiment."""
    record = json.loads(store.read_bundle(tables, "run.json")["run.json"])
    summary, pairs, claims = map(read_csv, store.read_bundle(tables, *_TABLES).values())
    parts = []
    for own, drawn, audit, own_files in zip(settings.experiments, figures, audits, files, strict=True):
        runs = [run for run in record.get("runs", [record]) if run.get("experiment", own.experiment) == own.experiment]
        runs[0]["config"]["figures"] = own.style.model_dump()  # changing these doesn't rewrite the record
        part = page.Part(
            name=own.experiment,
            results=Results(own.outline, own_files, own.all_methods),
            summary=of_experiment(summary, own.experiment),
            pairs=of_experiment(pairs, own.experiment),
            runs=runs,
            audit=Audit(**json.loads(str(store.Artifact(audit)["audit"]))),
            folder=own.folder,
            figures=store.read_bundle(drawn),
            colormap=own.style.colormap,
            budget=page.PAGE_BYTES // len(figures),
        )
        parts.append(part)
    store.write_bundle(bundle, {"report.html": page.render(parts, summary, claims, record).encode()})
