"""Have `preflight` run in a process of its own, and keep its answer."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seann import store
from seann.basics.processes import ask
from seann.pipeline.config import Config
from seann.pipeline.digests import digest
from seann.plugins.scales import Scale


class Answer(BaseModel):
    """What planning can't know without reading the data and calling the model."""

    read: dict[str, Any]  # what was read, and what the model is
    scales: dict[str, Scale]  # of each metric
    samples_a_shard: int
    heatmaps: dict[str, Any] | None  # to use in place of the default ones, which need a gradient that the model lacks


def checked(config: Config, cache: Path, data_files: list[str], *digests: str) -> Answer:
    """The checks run again if the config or any of `digests` has changed."""
    relevant = config.model_dump(exclude={"samples", "shard_size", "rows", "device"})
    kept = cache / f"checked-{digest(relevant, *digests)}.json"
    with suppress(OSError, ValueError):
        return Answer(**json.loads(kept.read_text(encoding="utf-8")))
    request = {"config": config.model_dump(by_alias=True), "data_files": data_files}
    reply = ask("seann.pipeline.preflight", json.dumps(request, default=str))
    store.write_text(kept, reply)
    return Answer(**json.loads(reply))
