"""Have `preflight` run in processes of its own, and keep its answers."""

import json
import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from seann.basics.processes import ask
from seann.pipeline import shards
from seann.pipeline.costs import Costs
from seann.pipeline.digests import digest
from seann.pipeline.keys import Keys
from seann.pipeline.study import Experiment
from seann.pipeline.watching import Reads, have_changed
from seann.plugins.descriptions import About
from seann.plugins.scales import Scale

_MOST_AT_ONCE = 4  # processes, each of which holds a model


class HeldOut(BaseModel):
    count: int
    ids: list[str]  # only where the reader goes `by_sample`


class Answer(BaseModel):
    """What planning can't know without reading the data and calling the model."""

    read: dict[str, Any]  # what was read, and what the model is
    scales: dict[str, Scale]  # of each metric
    optimised: dict[str, list[str]]  # by method: the metrics that it works on directly
    about_methods: dict[str, About]
    about_metrics: dict[str, About]
    heatmaps: dict[str, Any] | None  # to use in place of the default ones, which need a gradient that the model lacks
    costs: Costs
    input_size: int
    common: list[Any]  # `Dataset.common`
    is_split_by_seed: bool
    held_out: dict[int, HeldOut]  # by seed; only the first, unless the data is split by it
    reads: Reads = {}  # of the user's code, beyond what the plan knows

    def with_forecast(self, experiment: Experiment) -> dict[str, Any]:
        """The object of `seann check --json`. The cost is that of all seeds."""
        config = experiment.config
        count = config.explained_of(self.read["split"]["test"])
        sized = shards.count_for(count, self.costs.a_sample.seconds, self.input_size, shards.Slots())
        jobs = 1 + (math.ceil(count / config.shard_size) if config.shard_size else sized)
        return self.read | self.costs.of_run(count, len(experiment.seeds), jobs)


def staged(cache: Path, data_key: str) -> str:
    """The checks read all the data. They keep it here, so that the job need not read it again."""
    return str(cache / f"data-{data_key}.npz")


class _Check(NamedTuple):
    experiment: Experiment
    keys: Keys
    kept: Path  # its answer


def checked(experiments: Sequence[Experiment], keys: Sequence[Keys], cache: Path, results: str) -> list[Answer]:
    """An experiment is checked again if its config, its data or any code has changed."""
    checks = [
        _Check(*pair, cache / f"checked-{_digest_of(*pair)}.json") for pair in zip(experiments, keys, strict=True)
    ]
    due: dict[str, list[_Check]] = {}  # those of the same data go together, so that it is read once
    for check in (check for check in checks if not _still_holds(check)):
        due.setdefault(check.keys.data(None), []).append(check)
    cores = os.cpu_count() or 1
    processes = min(_MOST_AT_ONCE, cores, len(due))

    def in_one_process(place: int) -> None:
        own = [check for group in list(due.values())[place::processes] for check in group]
        request = {"threads": cores // processes, "checks": [_request(check, cache, results) for check in own]}
        ask("seann.pipeline.preflight", json.dumps(request, default=str))

    with ThreadPoolExecutor(max(1, processes)) as pool:
        list(pool.map(in_one_process, range(processes)))
    return [_read(check.kept) for check in checks]


def _digest_of(experiment: Experiment, keys: Keys) -> str:
    with experiment.named_in_errors():
        relevant = keys.config.model_dump(exclude={"name", "samples", "shard_size", "rows", "device", "claims"})
        code = keys.digests.package, [origin.digest for origin in keys.origins]
        # A plugin's docstring is its description, and the digests of code leave docstrings out.
        texts = [Path(file).read_bytes() for own in keys.origins for file in own.files if file.lower().endswith(".py")]
        return digest(relevant, experiment.seeds, keys.data(None), code, texts)


def _read(path: Path) -> Answer:
    return Answer(**json.loads(path.read_text(encoding="utf-8")))


def _still_holds(check: _Check) -> bool:
    with suppress(OSError, ValueError):
        return not have_changed(_read(check.kept).reads, check.keys.digests)
    return False


def _request(check: _Check, cache: Path, results: str) -> dict[str, Any]:
    experiment, keys, kept = check

    def data_files(seed: int) -> list[str]:
        stored = [f"{results}/data/{keys.data(own)}.npz" for own in (None, seed)]
        return [] if keys.reader.is_to_download else [*stored, staged(cache, keys.data(seed))]

    return {
        "experiment": experiment._asdict() | {"config": experiment.config.model_dump(by_alias=True)},
        "data_files": [data_files(seed) for seed in experiment.seeds],
        "sources": [file for origin in keys.origins for file in origin.files],
        "answer": kept,
    }
