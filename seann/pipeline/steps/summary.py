"""Gather the shards' scores into tables."""

import json
import os
from pathlib import Path

from seann import store
from seann.basics.errors import InputError
from seann.pipeline.provenance import record
from seann.pipeline.steps.settings import SummarySettings
from seann.report import statistics, tables
from seann.report.results import Results


def summarise(
    predictions: str,
    table: str,
    summary: str,
    pairs: str,
    latex: str,
    text: str,
    run: str,
    receipt: str,
    settings: SummarySettings,
    **artifacts: list[str],
) -> None:
    results, scales = Results(settings.outline, **artifacts), settings.outline.scales
    model = json.loads(str(store.Artifact(predictions)["quality"]))
    failed = _failed(results, model["not_finite"])
    scores = statistics.long_table(results.values, results.ids, results.methods, results.metrics)
    compared = statistics.compare(scores, scales)
    means = statistics.ranked(scores, compared, scales, settings.provenance.config["seed"])
    means = means.merge(results.costs(), on="method")
    tables.write_csv(table, scores)
    tables.write_csv(summary, means)
    tables.write_csv(pairs, compared)
    store.write_text(latex, tables.as_latex(means))
    store.write_text(text, tables.as_text(means, failed))

    def relative(paths: list[str]) -> list[str]:
        return [os.path.relpath(path, Path(run).parent) for path in paths]

    devices = {model["device"], *(str(store.Artifact(path)["device"]) for path in results.maps)}
    maps = {method: relative(results.map_files(method)) for method in results.methods}
    index = {"model": model, "failed": failed, "artifacts": {"samples": relative(results.samples), "maps": maps}}
    store.write_text(run, json.dumps(record(settings.provenance, sorted(devices)) | index, indent=1))
    store.write_text(receipt, settings.receipt)


def _failed(results: Results, not_finite: list[str]) -> dict[str, str]:
    """The samples that are left out because the model gave NaN or infinity, and where it did."""
    rows = results.left_out
    methods = [results.methods[column] for column in results.failed[rows].argmax(1)]
    if rows.all():
        raise InputError(
            f"the model gives NaN or infinity for every sample under {', '.join(sorted(set(methods)))}, "
            "so nothing is left to score. Leave those methods out"
        )
    return dict.fromkeys(not_finite, "its output") | dict(zip(results.ids[rows].tolist(), methods, strict=True))
