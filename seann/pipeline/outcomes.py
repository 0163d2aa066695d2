"""The jobs that turn a study's scores into its tables, its figures and its page, and those that publish them."""

from collections.abc import Mapping, Sequence
from typing import Any

from seann.config.files import PACKAGE
from seann.pipeline.auditing import add_audit
from seann.pipeline.costs import OUTCOME_SECONDS
from seann.pipeline.digests import digest
from seann.pipeline.jobs import paths_in, written_by
from seann.pipeline.publishing import TABLES, is_published
from seann.pipeline.schedule import Schedule
from seann.pipeline.stages import Run
from seann.pipeline.steps.result_settings import (
    FigureSettings,
    Provenance,
    ReportSettings,
    RunSettings,
    SummarySettings,
)
from seann.pipeline.steps.settings import StepSettings
from seann.pipeline.study import Study
from seann.report import FIGURES

Runs = Mapping[str, Sequence[Run]]  # by experiment


def add_outcomes(study: Study, runs: Runs, schedule: Schedule) -> None:
    audits = [add_audit(own[0]) for own in runs.values()]
    tables = _add_summary(study, runs, schedule)
    _add_publishing(schedule, "publish_tables", study.name, [tables], TABLES)
    drawn, figures, names = [], [], []
    methods = list(dict.fromkeys(method for own in runs.values() for method in own[0].methods))
    for experiment, (run, *_) in runs.items():
        folder = "figures" if study.is_single else f"figures/{experiment}"
        drawn.append(
            FigureSettings(
                experiment=experiment, folder=folder, outline=run.outline, style=run.config.figures, all_methods=methods
            )
        )
        inputs: dict[str, Any] = {"tables": tables, "files": run.files | {"bits": {}}}
        drawing = run.keys.modality("drawing")
        figures.append(_add_bundle(schedule, "draw_figures", "figures.draw", inputs, drawn[-1], drawing, threads=2))
        names += [f"{folder}/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")]
    _add_publishing(schedule, "publish_figures", study.name, figures, names)
    inputs = {"tables": tables, "figures": figures, "audits": audits, "files": [own[0].files for own in runs.values()]}
    templates = [schedule.digests.file(path) for path in sorted(PACKAGE.glob("report/templates/*"))]
    page = _add_bundle(schedule, "write_report", "report.write", inputs, ReportSettings(experiments=drawn), templates)
    _add_publishing(schedule, "publish_report", study.name, [page], ["report.html"])


def _add_summary(study: Study, runs: Runs, schedule: Schedule) -> str:
    each = [(experiment, run) for experiment, own in runs.items() for run in own]
    inputs = {
        "datasets": [run.dataset for _, run in each],
        "predictions": [run.predictions for _, run in each],
        "files": [run.files | {"bits": {}, "dsfs": {}} for _, run in each],
    }
    provenance = Provenance(
        code=schedule.digests.package,
        configs=[run.config.model_dump(by_alias=True) for _, run in each],
        data=[run.keys.data_digest for _, run in each],
        uses=written_by(schedule.jobs.values(), schedule.results),
    )
    settings = SummarySettings(
        results=schedule.results,
        is_single=study.is_single,
        runs=[RunSettings(experiment=name, outline=run.outline, claims=run.config.claims) for name, run in each],
        provenance=provenance,
    )
    return _add_bundle(schedule, "summarise", "summary.summarise", inputs, settings)


def _add_bundle(
    schedule: Schedule,
    rule: str,
    step: str,
    inputs: dict[str, Any],
    settings: StepSettings,
    *parts: Any,
    threads: int = 1,
) -> str:
    module = step.partition(".")[0]
    code = schedule.digests.code(f"seann.pipeline.steps.{module}").digest
    files = [path.removeprefix(schedule.results) for path in paths_in(inputs)]
    told = settings.model_dump_json(exclude={"provenance", "results"})  # as text, since the order of methods shows
    key = digest(code, files, told, *parts)
    bundle = schedule.path(f"bundles/{module}", key, suffix=".zip")
    outputs = {"bundle": bundle}
    schedule.add(
        rule,
        step,
        f"bundles/{module}",
        key,
        inputs=inputs,
        outputs=outputs,
        settings=settings.as_json(),
        threads=threads,
        seconds=OUTCOME_SECONDS[rule],
    )
    return bundle


def _add_publishing(schedule: Schedule, rule: str, label: str, bundles: list[str], names: Sequence[str]) -> None:
    job = schedule.add(
        rule,
        "publish.copy",
        "",
        label,
        inputs={"bundles": bundles},
        outputs={"files": {name: f"{schedule.results}/{name}" for name in names}},
        is_outdated=not is_published(bundles, schedule.results),
    )
    job.log = f"{schedule.results}/logs/{rule}.log"
