"""What each step is told, beside its files. The plan makes these, and a rule hands them to its job as JSON."""

import json
from typing import Any, Literal

from pydantic import BaseModel

from seann.config.sections import EnsembleEntry, ExplainerEntry, FeatureSettings, Figures, MetricEntry, Model
from seann.modalities import Data, modality_of
from seann.modalities.modality import Modality
from seann.modalities.reader import Reader
from seann.report.outline import Outline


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
    checked: str | None = None  # where the checks before the run have left these very arrays, if they have


class WeightsSettings(StepSettings):
    model: Model


class ModelSettings(WithData):
    """For every job that calls the model."""

    model: Model
    rows: int | None
    device: str


class ShardSettings(WithData):
    select: Literal["all", "correct", "wrong"]
    target: int | str
    features: FeatureSettings
    span: tuple[int, int] = (0, 0)  # the shard's places in the queue of held-out samples


class MapSettings(ModelSettings):
    name: str
    entry: EnsembleEntry | ExplainerEntry


class FitSettings(StepSettings):
    name: str = ""
    params: dict[str, Any]  # of the SEA ensemble


class ScoreSettings(ModelSettings):
    methods: dict[str, EnsembleEntry | ExplainerEntry]
    metrics: dict[str, MetricEntry]
    score_keys: dict[str, dict[str, str]]  # by method and then metric: the digest of all that those scores depend on


class Provenance(BaseModel):
    config: dict[str, Any]
    code: str  # a digest of the package's source
    data: str  # and of the data
    read: dict[str, Any]


class ResultSettings(StepSettings):
    outline: Outline
    receipt: str  # the digest of all that the result depends on


class SummarySettings(ResultSettings):
    provenance: Provenance


class FigureSettings(ResultSettings):
    style: Figures
