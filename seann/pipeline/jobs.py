"""A run's jobs as plain data. This is the DAG: the rules look their files up here, and a job gets no other paths."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seann import store
from seann.pipeline.digests import digest

CACHE = Path(".snakemake", "seann")


def paths_in(files: Any) -> Iterator[str]:
    """Of a path, or of lists and dicts of them."""
    if isinstance(files, str):
        yield files
    else:
        for inner in files.values() if isinstance(files, Mapping) else files:
            yield from paths_in(inner)


@dataclass
class Job:
    rule: str
    step: str  # `module.function` in `steps/`, which gets the inputs, the outputs and the settings as keywords
    label: str  # with `shard`, the rule's wildcards
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    log: str
    settings: str = "{}"  # JSON
    shard: str = ""
    sources: list[str] = field(default_factory=list)  # the user's own files, which count by content and not by date
    threads: int = 1
    seconds: float = 0  # by the forecast
    resources: dict[str, int] = field(default_factory=dict)
    is_outdated: bool = False  # its outputs may exist and be recent, and yet their content is wrong
    is_from_other_data: bool = False  # its output is current, though its inputs are newer


@dataclass
class Batch:
    """Short jobs that one process can do in turn, and so import its libraries once."""

    rule: str
    jobs: dict[str, list[int]]  # places in `Plan.jobs`, by the wildcard `shard`, or under "" for a rule without it
    targets: list[str]  # those that need all of its outputs


@dataclass
class Plan:
    name: str
    results: str  # the folder
    jobs: list[Job]  # each after those that it needs
    batches: list[Batch]
    targets: dict[str, list[str]]  # each stage's files
    opening_words: str
    forecast_words: str  # what a run from nothing costs
    record: dict[str, Any]  # what the run is made with

    def save(self, folder: Path, files: Mapping[str, Any]) -> Path:
        """For jobs on a cluster, so that they do what was planned. `files` is `Digests.files`."""
        text = json.dumps(self, default=vars)
        path = folder.absolute() / f"plan-{digest(text, files)}.json"
        if not path.is_file():
            store.write_text(sources_of(path), json.dumps(files))
            store.write_text(path, text)
        return path

    @classmethod
    def load(cls, path: str) -> Plan:
        plan = cls(**json.loads(Path(path).read_text(encoding="utf-8")))
        plan.jobs = [Job(**job) for job in plan.jobs]  # type: ignore[arg-type]
        plan.batches = [Batch(**batch) for batch in plan.batches]  # type: ignore[arg-type]
        return plan


def sources_of(plan: str | Path) -> Path:
    return Path(plan).with_suffix(".sources.json")


def needed_by(jobs: Iterable[Job]) -> dict[str, list[str]]:
    """The inputs, by name, that none of the jobs makes."""
    made: set[str] = set()
    needed: dict[str, dict[str, None]] = {}
    for job in jobs:
        for name, files in job.inputs.items():
            needed.setdefault(name, {}).update((path, None) for path in paths_in(files) if path not in made)
        made.update(paths_in(job.outputs))
    return {name: list(paths) for name, paths in needed.items()}


def written_by(jobs: Iterable[Job], results: str) -> list[str]:
    """Their outputs and logs, within the folder `results`: what `seann clean` must keep."""
    return [path.removeprefix(f"{results}/") for job in jobs for path in (*paths_in(job.outputs), job.log)]


def order_for(jobs: Iterable[Job], plan_variable: str) -> str:
    """What `running.run` takes. The environment variable of this name holds the saved plan's path."""
    told = ("step", "inputs", "outputs", "settings", "sources", "log")
    return json.dumps({"plan": plan_variable, "jobs": [{key: vars(job)[key] for key in told} for job in jobs]})
