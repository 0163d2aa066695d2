"""Gather the scores of every run into tables."""

import json
import os
from typing import Any

import pandas as pd

from seann import store
from seann.basics.errors import InputError
from seann.pipeline.provenance import setting
from seann.pipeline.steps.result_settings import RunSettings, SummarySettings
from seann.report import across, latex, statistics, tables, text, verdicts
from seann.report.outline import RunFiles
from seann.report.results import Results

_COSTS = {"rows": "mean", "seconds": "mean", "constant_maps": "sum", "negative_maps": "sum"}  # over seeds


def summarise(
    datasets: list[str], predictions: list[str], files: list[RunFiles], bundle: str, settings: SummarySettings
) -> None:
    """The lists have an entry for each run."""
    results = [Results(run.outline, own) for run, own in zip(settings.runs, files, strict=True)]
    records = [_record(*each, settings) for each in zip(range(len(files)), results, datasets, predictions, strict=True)]
    experiments: dict[str, list[Results]] = {}
    for run, own in zip(settings.runs, results, strict=True):
        experiments.setdefault(run.experiment, []).append(own)
    first_runs = {run.experiment: run for run in reversed(settings.runs)}
    parts = {name: _tables(runs, first_runs[name], settings.is_single) for name, runs in experiments.items()}
    scores, summary, pairs, claims = (
        statistics.stacked(dict(zip([None] if settings.is_single else parts, column, strict=True)))
        for column in zip(*parts.values(), strict=True)
    )
    if not settings.is_single:
        summary = across.with_mean_ranks(summary, statistics.LEVEL, seed=0)
    made_with = setting() | {"code_digest": settings.provenance.code, "uses": settings.provenance.uses}
    record = made_with | (records[0] if settings.is_single else {"runs": records})
    texts = {
        "summary.tex": latex.as_latex(summary),
        "summary.txt": text.as_text(summary, claims, _all_failed(records, settings.is_single)),
        "run.json": json.dumps(dict(sorted(record.items(), key=lambda item: item[0] == "uses")), indent=1),
    }
    as_tables = {"scores": scores, "summary": summary, "comparisons": pairs, "claims": claims}
    contents = {f"{name}.csv": tables.as_csv(table) for name, table in as_tables.items()}
    store.write_bundle(bundle, contents | {name: content.encode() for name, content in texts.items()})


def _tables(runs: list[Results], first: RunSettings, is_single: bool) -> tuple[pd.DataFrame, ...]:
    """One experiment's scores, summary, comparisons and verdicts."""
    scales = first.outline.scales
    of_seeds = [statistics.long_table(run.values, run.ids, run.methods, run.metrics) for run in runs]
    for table, run in zip([] if is_single else of_seeds, runs, strict=False):
        table.insert(0, "seed", run.outline.seed)
    scores = pd.concat(of_seeds, ignore_index=True)
    pairs = statistics.compare(scores, scales)
    costs = pd.concat(run.costs() for run in runs).groupby("method").agg(_COSTS)
    summary = statistics.ranked(scores, pairs, scales, first.outline.seed).join(costs, "method")
    summary["optimised"] = [row.metric in first.outline.optimised[row.method] for row in summary.itertuples()]
    return scores, summary, pairs, verdicts.judge(first.claims, pairs, scales)


def _record(place: int, results: Results, dataset: str, predictions: str, settings: SummarySettings) -> dict[str, Any]:
    def relative(paths: list[str]) -> list[str]:
        return [os.path.relpath(path, settings.results) for path in paths]

    model, files = json.loads(str(store.Artifact(predictions)["quality"])), results.files
    devices = {str(store.Artifact(path)["device"]) for paths in files["maps"].values() for path in paths}
    return {
        **({} if settings.is_single else {"experiment": settings.runs[place].experiment}),
        "config": settings.provenance.configs[place],
        "read": json.loads(str(store.Artifact(dataset)["read"])) | {"model": model["check"]},
        "data_digest": settings.provenance.data[place],
        "devices": sorted({model["device"], *devices}),
        "model": model,
        "failed": _failed(results, model["not_finite"]),
        "artifacts": {
            "samples": relative(files["samples"]),
            "maps": {method: relative(paths) for method, paths in files["maps"].items()},
            "dropped": results.outline.dropped,
        },
    }


def _failed(results: Results, not_finite: list[str]) -> dict[str, str]:
    """The samples that are left out because the model gave NaN or infinity, and where it did."""
    rows = results.left_out
    methods = [results.methods[column] for column in results.failed[rows].argmax(1)]
    if rows.all():
        raise InputError(
            f"the model gives NaN or infinity for every sample under {', '.join(sorted(set(methods))) or 'no method'}, "
            "so nothing is left to score. Leave those methods out"
        )
    return dict.fromkeys(not_finite, "its output") | dict(zip(results.ids[rows].tolist(), methods, strict=True))


def _all_failed(records: list[dict[str, Any]], is_single: bool) -> dict[str, str]:
    return {
        sample if is_single else f"{run['experiment']}, seed {run['config']['seed']}: {sample}": where
        for run in records
        for sample, where in run["failed"].items()
    }
