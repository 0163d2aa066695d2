"""Choose short jobs that are better done in one process, since starting torch would take longer than they do."""

from collections import defaultdict
from itertools import count
from pathlib import Path

from seann.pipeline import shards
from seann.pipeline.jobs import Batch, Job, paths_in
from seann.pipeline.schedule import Schedule

_CLASSIFIER_SECONDS = 5  # with a shard's, the most work that is lost where one job of a batch fails
_FROM_SCORES = ["metrics", "figures", "report", "all"]
_RESULTS = ("summarise", "publish_tables", "draw_figures", "publish_figures", "write_report", "publish_report")


def batches(schedule: Schedule) -> list[Batch]:
    """All that follows from a missing artifact must run anyway: so each new shard's jobs, and new results' jobs."""
    jobs = list(schedule.jobs.values())
    of_shard, readers = defaultdict(list), defaultdict(set)
    for place, job in enumerate(jobs):
        if shard := job.shard or _only_shard_of(job):
            of_shard[shard].append(place)
        for path in paths_in(job.inputs) if job.rule not in _RESULTS else ():
            readers[path].add(place)
    alike: dict[tuple[tuple[str, str], ...], dict[str, list[int]]] = defaultdict(dict)  # shards with the same stages
    for shard, places in of_shard.items():
        if _is_missing(jobs[places[0]]) and sum(jobs[place].seconds for place in places) <= shards.SECONDS[1]:
            own = _with_preparation(places, jobs, readers)
            stages = tuple((jobs[place].rule, jobs[place].label) for place in own)
            alike[stages][shard if all(jobs[place].shard for place in own) else ""] = own
    names = ("explain_shard" + f"_{number}" * (number > 1) for number in count(1))
    found = [Batch(name, members, _FROM_SCORES) for name, members in zip(names, alike.values(), strict=False)]
    results = [place for place, job in enumerate(jobs) if job.rule in _RESULTS]
    if _is_missing(jobs[results[0]]) and sum(job.rule == "draw_figures" for job in jobs) == 1:
        found.append(Batch("write_results", {"": results}, ["report", "all"]))
    return found


def _only_shard_of(job: Job) -> str:
    """The audit of a run with one shard can go with that shard's jobs."""
    samples = job.inputs["samples"] if job.rule == "audit_model" else []
    return Path(samples[0]).stem if len(samples) == 1 else ""


def _with_preparation(places: list[int], jobs: list[Job], readers: dict[str, set[int]]) -> list[int]:
    """Also a quick classifier, and its data, if no other job waits for them."""
    needed = jobs[places[0]].inputs
    for output in (needed["predictions"], needed["dataset"]):
        if len(readers[output]) > len(places):
            break
        place, job = next((place, job) for place, job in enumerate(jobs) if output in job.outputs.values())
        is_quick = job.seconds <= _CLASSIFIER_SECONDS and job.threads == 1
        waiting = {reader for path in paths_in(job.outputs) for reader in readers[path]}
        if not (_is_missing(job) and is_quick and waiting <= set(places)):
            break
        places = [place, *places]
    return places


def _is_missing(job: Job) -> bool:
    return not any(Path(path).exists() for path in paths_in(job.outputs))
