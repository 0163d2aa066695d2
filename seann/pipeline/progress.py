"""How far a run has come, by its jobs' forecasts and the files that they have written."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seann.pipeline.costs import STARTING_SECONDS
from seann.pipeline.jobs import Job, Plan, paths_in

_DOING = {
    **dict.fromkeys(("download_data", "fetch_weights"), "downloading"),
    **dict.fromkeys(("prepare_data", "cut_shard"), "reading the data"),
    "prepare_classifier": "preparing the model",
    **dict.fromkeys(("threshold_heatmaps", "train_dsfs", "attribute_gains"), "fitting DSFs"),
    "score_shard": "scoring",
    "audit_model": "auditing the model",
}
_PRIOR_SECONDS = 20  # how much the forecast counts against the pace so far


class State(NamedTuple):
    share: float
    seconds_left: float
    doing: str


class Progress:
    def __init__(self, plan: Plan, due: Iterable[Sequence[str]], slots: int) -> None:
        """`due` has the outputs of each of Snakemake's jobs, which may be a batch of ours."""
        by_output = {path: job for job in plan.jobs for path in paths_in(job.outputs)}
        batches = [list({id(by_output[p]): by_output[p] for p in paths if p in by_output}.values()) for paths in due]
        side_by_side = min(slots, sum(any(job.shard for job in batch) for batch in batches))
        self.waiting: list[list[tuple[Job, float]]] = []  # each batch's jobs in turn, with their part of the wall time
        for batch in filter(None, batches):
            starting = [STARTING_SECONDS * any(job.seconds for job in batch), *[0] * (len(batch) - 1)]
            seconds = (job.seconds + own for job, own in zip(batch, starting, strict=True))
            self.waiting.append(
                [(job, own / (side_by_side if job.shard else 1)) for job, own in zip(batch, seconds, strict=True)]
            )
        self.planned_seconds = max(1.0, sum(seconds for batch in self.waiting for _, seconds in batch))
        self.started, self.done_seconds = time.time(), 0.0
        self._first_seen: dict[str, float] = {}  # each log's date, as its job began

    def state(self) -> State:
        now, under_way, doing = time.time(), 0.0, []
        for batch in self.waiting:
            while batch and self._written(next(paths_in(batch[0][0].outputs))):
                self.done_seconds += batch.pop(0)[1]
            if batch and (last_word := self._written(batch[0][0].log)):
                job, seconds = batch[0]
                elapsed = now - self._first_seen.setdefault(job.log, last_word)
                under_way += seconds * min(0.9, elapsed / max(job.seconds, 1))
                doing.append(_doing(job))
        done = self.done_seconds + under_way
        pace = (now - self.started + _PRIOR_SECONDS) / (done + _PRIOR_SECONDS)
        left = pace * (self.planned_seconds - done)
        named = ", ".join(list(dict.fromkeys(doing))[:3])
        return State(done / self.planned_seconds, max(1, left), named or "starting jobs")

    def _written(self, path: str) -> float | None:
        """When, if it was in this run."""
        with suppress(OSError):
            changed = Path(path).stat().st_mtime
            return changed if changed >= self.started - 1 else None
        return None


def _doing(job: Job) -> str:
    if job.rule in ("compute_heatmaps", "combine_heatmaps"):
        return f"maps of {job.label.partition('-')[0]}"
    return _DOING.get(job.rule, "writing the results")
