"""Which samples share a job.

A shard that is on disk stays as it is, so that its maps do. Only samples that no such shard holds are cut into new
ones, by the work that they take. A sample's key is a digest of its content or else its place in the queue.
"""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from seann import store
from seann.pipeline.digests import digest
from seann.pipeline.watching import Reads

SECONDS, _SECONDS_ON_A_CLUSTER = (8, 120), (60, 600)  # the least and the most work in a shard, through all stages
_MOST_SAMPLES, _MOST_VALUES = 1000, 10_000_000  # for a job's memory


class Shard(NamedTuple):
    name: str
    keys: list[int]  # of the samples that it was cut for
    dataset: str  # the digest of the data that it was cut from


class Slots(NamedTuple):
    """How many jobs of one run can work at once."""

    jobs: int = 1
    on_cluster: bool = False


def count_for(samples: int, seconds_each: float, input_size: int, slots: Slots) -> int:
    """Enough shards to keep the slots busy, as long as each is worth starting a job for."""
    least, most = _SECONDS_ON_A_CLUSTER if slots.on_cluster else SECONDS
    largest = max(1, min(_MOST_SAMPLES, _MOST_VALUES // input_size, int(most / max(seconds_each, 1e-6))))
    side_by_side = int(np.clip(samples * seconds_each // least, 1, slots.jobs))
    return min(samples, math.ceil(samples / largest / side_by_side) * side_by_side)


def stored_in(folder: str, is_current: Callable[[Reads], bool], dataset: str) -> list[Shard]:
    """A shard from other data has no classifier upstream to rerun it, so here it must show that it `is_current`."""
    found = []
    for path in sorted(Path(folder).glob("[0-9]*.npz")):
        with suppress(store.Damaged):  # then its samples are cut anew, or the job that reads it names it
            arrays = store.Artifact(path)
            shard = Shard(path.stem, arrays["planned"].tolist(), str(arrays["dataset"]))
            if shard.dataset == dataset or is_current(json.loads(str(arrays["reads"]))):
                found.append(shard)
    return found


def reused(known: Sequence[Shard], wanted: Sequence[int], dataset: str, largest: int | None) -> list[Shard]:
    """Known shards of which at least half is wanted, without holding any wanted sample twice."""
    all_wanted, taken, chosen = set(wanted), set[int](), []
    useful = [(shard, all_wanted.intersection(shard.keys)) for shard in known]
    for shard, own in sorted(useful, key=lambda pair: (pair[0].dataset != dataset, -len(pair[1]), pair[0].name)):
        fits = len(shard.keys) <= min(2 * len(own), largest or math.inf)
        if fits and taken.isdisjoint(own):
            chosen.append(shard)
            taken |= own
    return chosen


def cut(
    places: Sequence[int], keys: Sequence[int], size: int | None, count: int, folder: str, dataset: str
) -> list[Shard]:
    """New shards for these `places` among `keys`: of the given `size`, or else `count` even ones."""
    shards = []
    for part in np.array_split(places, range(size, len(places), size) if size else count) if places else []:
        own = [keys[place] for place in part.tolist()]
        name = f"{part[0]}-{part[-1] + 1}-{digest(Path(folder).name, dataset, own)[:8]}"
        shards.append(Shard(name, own, dataset))
    return shards
