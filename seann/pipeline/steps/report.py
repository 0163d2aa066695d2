"""Write report.html."""

import json

from seann import store
from seann.pipeline.steps.result_settings import ReportSettings
from seann.report import page
from seann.report.outline import RunFiles
from seann.report.results import Results
from seann.report.tables import of_experiment, read_csv


def write(tables: str, figures: list[str], files: list[RunFiles], bundle: str, settings: ReportSettings) -> None:
    """`figures` and `files` have an entry for each experiment."""
    stored = store.read_bundle(tables, "run.json", "summary.csv", "claims.csv")
    record, summary, claims = (
        json.loads(stored["run.json"]),
        *map(read_csv, (stored["summary.csv"], stored["claims.csv"])),
    )
    parts = []
    for own, drawn, own_files in zip(settings.experiments, map(store.read_bundle, figures), files, strict=True):
        runs = [run for run in record.get("runs", [record]) if run.get("experiment", own.experiment) == own.experiment]
        runs[0]["config"]["figures"] = own.style.model_dump()  # changing these doesn't rewrite the record
        pictures = {name: drawn[f"{own.folder}/{name}.png"] for name in page.SHOWN}
        results = Results(own.outline, own_files, own.all_methods)
        parts.append(
            page.Part(
                own.experiment, results, of_experiment(summary, own.experiment), runs, pictures, own.style.colormap
            )
        )
    store.write_bundle(bundle, {"report.html": page.render(parts, summary, claims, record).encode()})
