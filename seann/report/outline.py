"""What a run's results consist of. Planning writes it, and the summary, the figures and the page read it."""

from typing import TypedDict

from pydantic import BaseModel

from seann.plugins.descriptions import About
from seann.plugins.scales import Scale


class Outline(BaseModel):
    data_kind: str
    seed: int
    dropped: list[int]  # the keys of samples that its shards hold, and that this run doesn't want
    score_keys: dict[str, dict[str, str]]  # by method and then metric: the name of those scores in their artifact
    sources: dict[str, list[str]]  # the methods whose maps each method combines
    scales: dict[str, Scale]  # of each metric
    optimised: dict[str, list[str]]  # by method: the metrics that it works on directly
    about_methods: dict[str, About]
    about_metrics: dict[str, About]


class RunFiles(TypedDict):
    """Each list has one entry a shard. The dicts are by method."""

    samples: list[str]
    maps: dict[str, list[str]]
    scores: list[list[str]]  # a shard's scores may be spread over several files
    bits: dict[str, list[str]]
    dsfs: dict[str, list[str]]
