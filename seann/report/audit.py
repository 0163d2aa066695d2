"""What the page's script draws the audit from: each class's mean maps, and scores by class and by right or wrong."""

from typing import Any

import numpy as np
import pandas as pd

from seann.report import statistics
from seann.report.browsing import Record, rounded
from seann.report.findings import Audit
from seann.report.results import Results

_MOST_CLASSES, _MOST_AVERAGED = 60, 200
_RAW_BYTES = 3_000_000  # that are read for one class
_PICTURE_BYTES = 12_000


def audit_data(results: Results, audit: Audit, budget: int) -> Record:
    """Where the budget is short, there are mean maps only of the audit's own method, and then of fewer classes."""
    drawing, each = results.drawing, 1.4 * results.drawing.marks
    groups = _classes(results, audit)
    has_room = len(groups) * (each * len(results.methods) + _PICTURE_BYTES) < budget
    methods = results.methods if has_room else [audit.method]
    shown = list(groups)[: max(1 + len(audit.findings), int(budget // (each * len(methods) + _PICTURE_BYTES)))]
    named = {output: _name(results, output) for output in groups}
    scored = [(named[None], groups[None]), *_by_outcome(results).items()]
    scored += [(named[output], rows) for output, rows in groups.items() if output is not None]
    regions = np.zeros((len(audit.findings), results.features))
    for region, finding in zip(regions, audit.findings, strict=True):
        region[finding.places] = 1
    return {
        "method": audit.method,
        "classes": _summaries(results, {output: groups[output] for output in shown}, methods),
        "groups": _scores(results, scored),
        "regions": list(zip((own.output for own in audit.findings), drawing.packed(regions), strict=True)),
    }


def _name(results: Results, output: int | None) -> str:
    return "All samples" if output is None else str(results.classes[output])


def _classes(results: Results, audit: Audit) -> dict[int | None, np.ndarray]:
    """The samples of each explained class: first those that have a finding, then the most frequent. None is all."""
    rows = np.flatnonzero(~results.left_out)
    if not len(results.classes):
        return {None: rows}
    targets = results.of_all("targets")[rows]
    found = [finding.output for finding in audit.findings if finding.output is not None]
    classes = list(dict.fromkeys([*found, *pd.Series(targets).value_counts().index]))[:_MOST_CLASSES]
    return {None: rows} | {int(output): rows[targets == output] for output in classes if (targets == output).any()}


def _by_outcome(results: Results) -> dict[str, np.ndarray]:
    if len(results.classes):
        is_worse, names = results.of_all("wrong"), ("Right predictions", "Wrong predictions")
    else:
        is_worse, names = results.errors > np.median(results.errors), ("The smaller errors", "The larger errors")
    sides = (np.flatnonzero(side & ~results.left_out) for side in (~is_worse, is_worse))
    return dict(zip(names, sides, strict=True)) if is_worse.any() else {}


def _scores(results: Results, groups: list[tuple[str, np.ndarray]]) -> list[Record]:
    scores = statistics.long_table(results.values, range(len(results.ids)), results.methods, results.metrics)
    tables = statistics.as_counted(scores, results.outline.scales)
    by_metric, is_wrong = [tables[metric].droplevel("seed") for metric in results.metrics], results.of_all("wrong")
    return [
        {
            "name": name,
            "samples": len(rows),
            "wrong": int(is_wrong[rows].sum()),
            "means": rounded(np.transpose([table.reindex(rows).mean() for table in by_metric])),
        }
        for name, rows in groups
    ]


def _summaries(results: Results, groups: dict[int | None, np.ndarray], methods: list[str]) -> list[Record]:
    drawing, files = results.drawing, results.files

    def of_groups(paths: list[str], name: str, most: int) -> dict[int | None, np.ndarray]:
        """Each shard is read once."""
        chosen = np.unique(np.concatenate([rows[:most] for rows in groups.values()]))
        values = results.of_samples(paths, name, chosen)
        return {output: values[np.searchsorted(chosen, rows[:most])] for output, rows in groups.items()}

    one = results.of_samples(files["samples"], "inputs", np.arange(1))
    raw = of_groups(files["samples"], "inputs", int(np.clip(_RAW_BYTES // one.nbytes, 1, _MOST_AVERAGED)))
    summaries: dict[int | None, dict[str, Any]] = {output: {} for output in groups}
    for method in methods:
        for output, maps in of_groups(files["maps"][method], "values", _MOST_AVERAGED).items():
            summaries[output][method] = drawing.summary(raw[output], maps)
    return [
        drawing.typical(raw[output])
        | {"output": output, "name": _name(results, output), "samples": len(rows)}
        | {"maps": [summaries[output].get(method) for method in results.methods]}
        for output, rows in groups.items()
    ]
