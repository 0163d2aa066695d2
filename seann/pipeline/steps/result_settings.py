"""What the summary, the figures and the page are told. Apart from `settings`, so that no model depends on them."""

from typing import Any

from pydantic import BaseModel

from seann.config.claims import Claim
from seann.config.sections import Figures
from seann.pipeline.steps.settings import StepSettings
from seann.report.outline import Outline


class RunSettings(BaseModel):
    experiment: str
    outline: Outline
    claims: dict[str, Claim]


class Provenance(BaseModel):
    """No result depends on this, and so no digest does."""

    code: str  # a digest of the package's source
    configs: list[dict[str, Any]]  # of each run
    data: list[str]  # digests, likewise
    uses: list[str]  # every artifact and log behind the summary, within the results' folder


class SummarySettings(StepSettings):
    results: str  # the folder
    is_single: bool
    runs: list[RunSettings]
    provenance: Provenance


class FigureSettings(StepSettings):
    """Of one experiment. What shows samples is drawn from its first seed."""

    experiment: str
    folder: str  # of its figures, within the results' folder
    outline: Outline
    style: Figures
    all_methods: list[str]  # of the study, so that each has one colour


class ReportSettings(StepSettings):
    experiments: list[FigureSettings]
