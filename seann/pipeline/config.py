"""An experiment's config, whole. docs/config.md explains each key."""

import math
import shutil
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt
from pydantic import model_validator as validator

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.config.claims import Claim
from seann.config.heatmaps import GRADIENT_HEATMAPS
from seann.config.limits import MOST_ENTRIES, MOST_FEATURES, Rows, Samples
from seann.config.schema import Section, lower_keys
from seann.config.sections import (
    Cells,
    EnsembleEntry,
    Entry,
    ExplainerEntry,
    FeatureSettings,
    Figures,
    MetricEntry,
    Model,
    check_methods,
)
from seann.modalities import Data, modality_of
from seann.modalities.modality import Modality
from seann.plugins.catalogue import BUILT_IN

NAME = r"\w[\w .+-]*"  # a folder's, in Snakemake's patterns and in shell commands
Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Config(Section):
    name: Name
    seed: Seed = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    samples: Samples | Literal["all"] = 256
    select: Literal["all", "correct", "wrong", "marked"] = "all"
    target: NonNegativeInt | Literal["predicted", "true"] | str = "predicted"
    grid: Cells | None = None
    separate_channels: bool | None = None
    shard_size: Samples | None = None
    rows: Rows | None = None
    data: Data
    model: Model
    explainers: Annotated[dict[str, ExplainerEntry], Field(min_length=1, max_length=MOST_ENTRIES)]
    ensembles: Annotated[dict[str, EnsembleEntry], Field(max_length=MOST_ENTRIES)] = {}
    metrics: Annotated[dict[str, MetricEntry], Field(min_length=1, max_length=MOST_ENTRIES)]
    claims: Annotated[dict[str, Claim], Field(max_length=MOST_ENTRIES)] = {}
    figures: Figures = Figures()

    @validator(mode="before")
    @classmethod
    def _spellings(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        tidy = lower_keys(given)
        for key in ("data", "model"):
            if isinstance(tidy.get(key), Mapping):
                tidy[key] = {k: str(v).lower() if k == "kind" else v for k, v in lower_keys(tidy[key]).items()}
        if isinstance(tidy.get("target"), bool):  # YAML reads a bare `true`, `yes` or `no` as a boolean
            if not tidy["target"]:
                raise ValueError("target: put a class named `no` or `false` in quotes")
            tidy["target"] = "true"
        if "ensembles" in tidy and tidy["ensembles"] is None:
            tidy["ensembles"] = {}
        if isinstance(tidy.get("metrics"), list) and all(isinstance(name, str) for name in tidy["metrics"]):
            tidy["metrics"] = dict.fromkeys(tidy["metrics"])
        return tidy

    @validator(mode="after")
    def _consistent(self) -> Self:
        check_methods(self.explainers, self.ensembles)
        for key, entry in self.metrics.items():
            with blame(f"metrics.{key}"):
                entry.resolve(key)
        self._check_named_methods()
        if self.model.kind not in (*self.modality.models, "custom"):
            raise ValueError(f"model.kind: {self.data.kind} data needs {', '.join(self.modality.models)} or custom")
        if self.data.task == "regression" and self.select != "all":
            raise ValueError("select: this needs classes, and the task is regression")
        if self.select == "marked" and not getattr(self.data, "marker", None):
            raise ValueError("select: `marked` needs a `data.marker`")
        cells = self.grid**self.modality.fewest_axes if isinstance(self.grid, int) else math.prod(self.grid or ())
        if cells > MOST_FEATURES:
            raise ValueError(f"grid: {cells:,} cells is past the limit of {MOST_FEATURES:,}")
        has_weights = getattr(self.model, "weights", None) or getattr(self.model, "pretrained", False)
        if self.model.train != "all" and not has_weights and self.model.kind != "fitted":
            fitted = ". An estimator that is fitted already has `kind: fitted`" * ("fitted" in self.modality.models)
            raise ValueError(f"model: give `weights`, or `train: all`; the model would be untrained{fitted}")
        self.data.suit(self.model)
        return self

    def _check_named_methods(self) -> None:
        if self.figures.audit not in (None, *self.methods):
            raise InputError(f"figures.audit: there is no such method; {hint(str(self.figures.audit), self.methods)}")
        for key, claim in self.claims.items():
            with blame(f"claims.{key}"):
                self._check(claim)

    def _check(self, claim: Claim) -> None:
        for name in {claim.method, *claim.than} - self.methods.keys():
            raise InputError(f"there is no method {name!r}; {hint(name, self.methods)}")
        if claim.method in claim.than:
            raise InputError(f"{claim.method!r} is compared with itself")
        absent = [name for name in claim.metrics if name not in self.metrics]
        for name in absent if absent == claim.metrics else set(absent) - BUILT_IN["metrics"].keys():
            raise InputError(f"there is no metric {name!r}; {hint(name, self.metrics)}")

    @property
    def modality(self) -> Modality:
        return modality_of(self.data.kind)

    @property
    def features(self) -> FeatureSettings:
        return FeatureSettings(grid=self.grid, separate_channels=self.separate_channels)

    @property
    def test_share(self) -> float:
        """The share to hold out. A model that isn't trained here needs no training samples."""
        return getattr(self.data, "test_share", None) or (1.0 if self.model.train == "none" else 0.2)

    @property
    def shares_gpu(self) -> bool:
        """Whether jobs on this machine may use a GPU. Asking torch would take seconds."""
        return (
            self.device != "cpu" and self.model.kind not in ("sklearn", "fitted") and bool(shutil.which("nvidia-smi"))
        )

    def explained_of(self, held_out: int) -> int:
        return held_out if self.samples == "all" else min(held_out, self.samples)

    @property
    def methods(self) -> dict[str, Entry]:
        return {**self.explainers, **self.ensembles}

    @property
    def has_default_gradient_methods(self) -> bool:
        """Whether the methods are those that a config gets by naming none, and those need a gradient."""
        explainers, ensembles = (self.modality.defaults[section] for section in ("explainers", "ensembles"))
        defaults: dict[str, Entry] = {name: ExplainerEntry(**entry) for name, entry in explainers.items()}
        defaults |= {name: EnsembleEntry(**entry) for name, entry in ensembles.items()}
        return self.methods == defaults and GRADIENT_HEATMAPS.keys() <= defaults.keys()

    def with_heatmaps(self, entries: Mapping[str, Any]) -> Config:
        """The default ensembles and controls, with these heatmaps in place of those that need a gradient."""
        heatmaps = {name: ExplainerEntry(**entry) for name, entry in entries.items()}
        controls = {name: entry for name, entry in self.explainers.items() if name not in GRADIENT_HEATMAPS}
        ensembles = {name: entry.model_copy(update={"of": list(heatmaps)}) for name, entry in self.ensembles.items()}
        changed = self.model_copy(update={"explainers": heatmaps | controls, "ensembles": ensembles})
        changed._check_named_methods()
        return changed
