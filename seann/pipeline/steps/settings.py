"""What each step is told, beside its files. The plan makes these, and a rule hands them to its job as JSON."""

import json
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

from seann.config.sections import EnsembleEntry, ExplainerEntry, FeatureSettings, MetricEntry, Model
from seann.modalities import Data, modality_of
from seann.modalities.modality import Modality
from seann.modalities.reader import Reader

Reads = Callable[[], str]  # gives what a user's code has read so far, as JSON. See `watching`


def nothing_read() -> str:
    return "{}"


class StepSettings(BaseModel):
    def as_json(self) -> str:
        return json.dumps(self.model_dump(by_alias=True))  # pydantic's own would turn a NaN among params into None


class WithData(StepSettings):
    data: Data
    seed: int

    @property
    def modality(self) -> Modality:
        return modality_of(self.data.kind)

    @property
    def reader(self) -> Reader:
        return self.modality.reader(self.data)


class DataSettings(WithData):
    test_share: float
    planned: str | None = None  # the digest of the sources, where they may have changed since


class WeightsSettings(StepSettings):
    model: Model


class ModelSettings(WithData):
    """For every job that calls the model."""

    model: Model
    rows: int | None
    device: str


class ShardSettings(WithData):
    select: Literal["all", "correct", "wrong", "marked"]
    target: int | str
    features: FeatureSettings
    places: list[int] = []  # the shard's, in the queue of held-out samples
    keys: list[int] | None = None  # one for each place, where samples are known by their content and not by that place


class MapSettings(ModelSettings):
    name: str
    entry: EnsembleEntry | ExplainerEntry


class AuditSettings(ModelSettings):
    method: str  # whose maps it goes by
    dropped: list[int]  # the keys of samples that the shards hold, and that this run doesn't want


class FitSettings(StepSettings):
    name: str = ""
    params: dict[str, Any]  # of the SEA ensemble
    is_signed: bool = False  # its maps take the signs of its inputs


class ScoreSettings(ModelSettings):
    methods: dict[str, EnsembleEntry | ExplainerEntry]
    metrics: dict[str, MetricEntry]
    score_keys: dict[str, dict[str, str]]  # by method and then metric: the digest of all that those scores depend on
