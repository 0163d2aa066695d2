"""The jobs of a plan as it grows. Runs that need the same artifact get the same job."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from seann import store
from seann.pipeline.digests import Digests
from seann.pipeline.jobs import Job, paths_in
from seann.pipeline.score_files import ScoreFiles
from seann.pipeline.shards import Shard, Slots
from seann.pipeline.watching import Reads, have_changed


class Schedule:
    def __init__(self, results: str, cache: Path, digests: Digests, slots: Slots) -> None:
        self.results, self.cache, self.digests, self.slots = results, cache, digests, slots
        self.jobs: dict[tuple[str, str, str], Job] = {}
        self.shards: dict[str, list[Shard]] = {}  # by folder: those on disk, and those planned
        self.score_files = ScoreFiles(f"{results}/metrics")

    def path(self, kind: str, label: str, shard: str = "", suffix: str = ".npz") -> str:
        return "/".join(filter(None, [self.results, kind, label, shard])) + suffix

    def add(self, rule: str, step: str, kind: str, label: str, shard: str = "", **fields: Any) -> Job:
        """`kind` is the stage's folder."""
        if (rule, label, shard) not in self.jobs:
            job = Job(rule, step, label, shard=shard, log=self.path(f"logs/{kind}", label, shard, ".log"), **fields)
            job.is_outdated |= bool(job.sources) and not all(map(self._was_read_as_it_is, paths_in(job.outputs)))
            self.jobs[rule, label, shard] = job
        return self.jobs[rule, label, shard]

    def is_current(self, reads: Reads) -> bool:
        return not have_changed(reads, self.digests)

    def _was_read_as_it_is(self, output: str) -> bool:
        """Whether all that the user's code read for this artifact is unchanged."""
        with suppress(store.Damaged, FileNotFoundError):
            if output.endswith(".npz") and "reads" in (arrays := store.Artifact(output)):
                return self.is_current(json.loads(str(arrays["reads"])))
        return True
