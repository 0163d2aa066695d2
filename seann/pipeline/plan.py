"""From a study to its plan: check each experiment, and then list every job. Nothing under `results/` is changed."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from seann import store
from seann.pipeline import preflight_process
from seann.pipeline.batches import batches
from seann.pipeline.digests import Digests, digest
from seann.pipeline.jobs import CACHE, Job, Plan, paths_in
from seann.pipeline.keys import Keys
from seann.pipeline.outcomes import add_outcomes
from seann.pipeline.preflight_process import Answer
from seann.pipeline.schedule import Schedule
from seann.pipeline.shards import Slots
from seann.pipeline.stages import Run, add_scoring
from seann.pipeline.study import Experiment, Study
from seann.report.reading import forecast_form, short_form

_KEPT = ("prepare_classifier", "cut_shard", "compute_heatmaps", "combine_heatmaps", "attribute_gains")
_TARGETS = {  # each with the rules whose files it asks for
    "data": ("prepare_data",),
    "classifier": ("prepare_classifier",),
    "heatmaps": ("compute_heatmaps",),
    "thresholds": ("threshold_heatmaps",),
    "dsfs": ("train_dsfs",),
    "attributions": ("compute_heatmaps", "combine_heatmaps", "attribute_gains"),
    # `load_maps` reads the samples and the maps, so they are part of the results.
    "metrics": (*_KEPT, "publish_tables"),
    "figures": (*_KEPT, "publish_tables", "publish_figures"),
    **dict.fromkeys(("report", "all"), (*_KEPT, "publish_tables", "publish_figures", "publish_report")),
}


def make(study: Study, prefix: str = "", slots: Slots = Slots()) -> tuple[Plan, Path]:  # noqa: B008
    """The plan, and where it is saved. `prefix` is what Snakemake puts before paths when the workflow is a module."""
    results, cache = f"{prefix}results/{study.name}", CACHE / digest(prefix, study.name)
    digests = Digests(cache / "digests.json")
    checked = _checked(study, digests, cache, results)
    each_run = max(1, slots.jobs // sum(len(experiment.seeds) for experiment in study.experiments))
    schedule = Schedule(results, cache, digests, slots._replace(jobs=each_run))
    runs = {
        experiment.name: [Run(keys, seed, answer, schedule) for seed in experiment.seeds]
        for experiment, keys, answer in checked
    }
    add_scoring(schedule)
    add_outcomes(study, runs, schedule)
    jobs = list(schedule.jobs.values())
    record = {"code_digest": digests.package} | _described(study, runs)
    opening, forecast = _in_words(checked, short_form), _in_words(checked, forecast_form)
    plan = Plan(study.name, results, jobs, batches(schedule), _targets(jobs), opening, forecast, record)
    with suppress(OSError):  # it only saves time
        store.write_text(cache / "digests.json", json.dumps(digests.worth_keeping))
    return plan, plan.save(cache, digests.files)


def _checked(study: Study, digests: Digests, cache: Path, results: str) -> list[tuple[Experiment, Keys, Answer]]:
    study.require_data()
    all_keys = [Keys(experiment.config, digests) for experiment in study.experiments]
    answers = preflight_process.checked(study.experiments, all_keys, cache, results)
    for keys, answer in zip(all_keys, answers, strict=True):
        if answer.heatmaps:
            keys.config = keys.config.with_heatmaps(answer.heatmaps)
    return list(zip(study.experiments, all_keys, answers, strict=True))


def _targets(jobs: list[Job]) -> dict[str, list[str]]:
    return {
        target: [path for job in jobs if job.rule in rules for path in paths_in(job.outputs)]
        for target, rules in _TARGETS.items()
    }


def _in_words(checked: list[tuple[Experiment, Keys, Answer]], form: Callable[[dict[str, Any]], str]) -> str:
    return "\n".join(
        f"{experiment.name}: " * experiment.is_one_of_many + form(answer.with_forecast(experiment))
        for experiment, _, answer in checked
    )


def _described(study: Study, runs: dict[str, list[Run]]) -> dict[str, object]:
    described: list[dict[str, object]] = [
        {
            "experiment": experiment,
            "config": run.config.model_dump(by_alias=True),
            "read": run.answer.read,
            "data_digest": run.keys.data_digest,
            "devices": ["cuda" if run.config.shares_gpu or run.config.device == "cuda" else "cpu"],
        }
        for experiment, own in runs.items()
        for run in own
    ]
    return described[0] if study.is_single else {"runs": described}
