"""Gather the shards' scores into tables."""

import json
import os
from pathlib import Path
from typing import Any

from seann import statistics, store
from seann.provenance import record
from seann.report import tables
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
    provenance: dict[str, Any],
    key: str,
    **artifacts: Any,
) -> None:
    results = Results(**artifacts)
    scores = statistics.long_table(results.values, results.ids, results.methods, results.metrics)
    compared = statistics.compare(scores)
    means = statistics.ranked(scores, compared, results.layout["directions"], provenance["config"]["seed"])
    means = means.merge(results.costs(), on="method")
    tables.write_csv(table, scores)
    tables.write_csv(summary, means)
    tables.write_csv(pairs, compared)
    store.write_text(latex, tables.as_latex(means))
    store.write_text(text, tables.as_text(means))

    def relative(paths: list[str]) -> list[str]:
        return [os.path.relpath(path, Path(run).parent) for path in paths]

    model = json.loads(str(store.Artifact(predictions)["quality"]))
    devices = {model["device"], *(str(store.Artifact(path)["device"]) for path in results.maps)}
    maps = {method: relative(results.map_files(method)) for method in results.methods}
    index = {"model": model, "artifacts": {"samples": relative(results.samples), "maps": maps}}
    store.write_text(run, json.dumps(record(**provenance, devices=sorted(devices)) | index, indent=1))
    store.write_text(receipt, key)
