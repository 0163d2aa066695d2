"""Have `preflight` run in a process of its own, and keep its answer."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seann import store
from seann.basics.processes import ask
from seann.pipeline.digests import digest
from seann.pipeline.keys import Keys
from seann.pipeline.watching import Reads, have_changed
from seann.plugins.scales import Scale


class HeldOut(BaseModel):
    count: int
    ids: list[str]  # only where the reader goes `by_sample`


class Answer(BaseModel):
    """What planning can't know without reading the data and calling the model."""

    read: dict[str, Any]  # what was read, and what the model is
    scales: dict[str, Scale]  # of each metric
    heatmaps: dict[str, Any] | None  # to use in place of the default ones, which need a gradient that the model lacks
    row_seconds: float  # roughly, of a forward row
    preparing_seconds: float  # and of training and testing
    input_size: int
    common: list[Any]  # `Dataset.common`
    is_split_by_seed: bool
    held_out: dict[int, HeldOut]  # by seed; only the first, unless the data is split by it
    reads: Reads = {}  # of the user's code, beyond what the plan knows


def staged(cache: Path, data_key: str) -> str:
    """The checks read all the data. They keep it here, so that the job need not read it again."""
    return str(cache / f"data-{data_key}.npz")


def checked(keys: Keys, seeds: list[int], cache: Path, results: str) -> Answer:
    """The checks run again if the config, the data or any code has changed."""
    config, origins = keys.config, keys.origins()
    relevant = config.model_dump(exclude={"name", "samples", "shard_size", "rows", "device", "claims"})
    behind = keys.digests.package, keys.data(None), [origin.digest for origin in origins]
    kept = cache / f"checked-{digest(relevant, seeds, behind)}.json"
    with suppress(OSError, ValueError):
        answer = Answer(**json.loads(kept.read_text(encoding="utf-8")))
        if not have_changed(answer.reads, keys.digests):
            return answer

    def data_files(seed: int) -> list[str]:
        stored = [f"{results}/data/{keys.data(own)}.npz" for own in (None, seed)]
        return [] if keys.reader.is_to_download else [*stored, staged(cache, keys.data(seed))]

    request = {
        "config": config.model_dump(by_alias=True),
        "data_files": {seed: data_files(seed) for seed in seeds},
        "sources": [file for origin in origins for file in origin.files],
    }
    reply = ask("seann.pipeline.preflight", json.dumps(request, default=str))
    store.write_text(kept, reply)
    return Answer(**json.loads(reply))
