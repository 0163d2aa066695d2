"""The keys of an experiment's config. docs/config.md explains each."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt
from pydantic import model_validator as validator

from seann.defaults import GRADIENT_HEATMAPS, forward_heatmaps
from seann.errors import InputError, blame
from seann.limits import MOST_ENTRIES, Epochs, ModelParams, Pixels, Rows, Samples, Threads
from seann.plugins import hint, locate
from seann.schema import ProperShare, Section, Share, lower_keys
from seann.tasks import GivenTask, Returns, Task

MAX_FEATURES = 224 * 224
Columns = str | Annotated[list[str], Field(min_length=1)]


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(str(error)) from None


class FashionData(Section):
    kind: Literal["fashion_mnist"]
    path: str | None = None
    full: bool = False


class SheetData(Section):
    """How a table or a list of pictures is read, where the file doesn't say."""

    path: str
    task: GivenTask
    target_col: Columns | None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []

    @validator(mode="after")
    def _one_class(self) -> Self:
        if self.task == "classification" and isinstance(self.target_col, list) and len(self.target_col) > 1:
            raise ValueError("`target_col` names several columns, so `task` is multilabel or regression")
        return self


class ImageData(SheetData):
    kind: Literal["images", "cub", "tiny_imagenet"]
    task: GivenTask = "classification"
    target_col: Columns | None = None
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    splits: dict[str, Literal["train", "test"]] | None = None
    bits: Annotated[int, Field(ge=8, le=16)] | None = None
    test_share: Share | None = None


class TableData(SheetData):
    kind: Literal["table"]
    target_col: Columns
    cols_to_delete: list[str] = []
    datetime_cols: list[str] = []
    categorical_cols: list[str] = []
    numeric_cols: list[str] = []
    date_format: str | None = None
    last_year: Annotated[int, Field(ge=1800, le=2200)] | None = None
    test_share: ProperShare = 0.2


class Trained(Section):
    train: Literal["none", "head", "all"] = "all"
    epochs: Epochs | None = None
    learning_rate: PositiveFloat | None = None
    batch_size: Rows = 64
    threads: Threads = 1
    weights: str | None = None
    classes: list[str] | None = None
    params: ModelParams = {}


class OwnModel(Trained):
    kind: Literal["fashion_cnn", "mlp"]


class NamedModel(Trained):
    kind: Literal["timm", "torchvision"]
    name: str
    train: Literal["none", "head", "all"] = "none"
    pretrained: bool = True
    size: Pixels | None = None


class CustomModel(Trained):
    kind: Literal["custom"]
    factory: str
    train: Literal["none", "head", "all"] = "none"
    output: str | None = None
    returns: Returns | None = None
    size: Pixels | tuple[Pixels, Pixels] | None = None
    mean: list[float] | None = None
    std: list[PositiveFloat] | None = None


class SklearnModel(Section):
    kind: Literal["sklearn"]
    name: str
    train: Literal["all"] = "all"
    params: ModelParams = {}

    @property
    def factory(self) -> str:
        """`package.module.Class` as `package.module:Class`."""
        return self.name if ":" in self.name else ":".join(self.name.rsplit(".", 1))


Model = Annotated[OwnModel | NamedModel | CustomModel | SklearnModel, Field(discriminator="kind")]


class ExplainerEntry(Section):
    plugin: str = Field(alias="class")
    params: dict[str, Any] = {}
    absolute: bool | None = None


class EnsembleEntry(Section):
    plugin: str = Field(alias="class")
    of: Annotated[list[str], Field(min_length=1, max_length=MOST_ENTRIES)]
    params: dict[str, Any] = {}


class MetricEntry(Section):
    plugin: str | None = Field(None, alias="class")
    metric: str | None = None
    params: dict[str, Any] = {}

    def resolve(self, key: str) -> tuple[str, str]:
        """The class, as `source:Class`, and the name of its method."""
        name = self.metric or key
        spec = locate(self.plugin or name, "metrics")
        return spec, f"get_{name if self.plugin else name.lower()}"


class Figures(Section):
    gallery: Annotated[int, Field(ge=1, le=40)] = 8
    dpi: Annotated[int, Field(ge=30, le=600)] = 130
    colormap: str = "inferno"


class Config(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w .+-]*$")]  # a folder's name, in Snakemake's patterns and shell commands
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    samples: Samples | Literal["all"] = 256
    select: Literal["all", "correct", "wrong"] = "all"
    target: NonNegativeInt | Literal["predicted", "true"] | str = "predicted"
    grid: PositiveInt | tuple[PositiveInt, PositiveInt] = 28
    shard_size: Samples | None = None
    rows: Rows | None = None
    data: FashionData | ImageData | TableData = Field(discriminator="kind")
    model: Model
    explainers: Annotated[dict[str, ExplainerEntry], Field(min_length=1, max_length=MOST_ENTRIES)]
    ensembles: Annotated[dict[str, EnsembleEntry], Field(max_length=MOST_ENTRIES)] = {}
    metrics: Annotated[dict[str, MetricEntry], Field(min_length=1, max_length=MOST_ENTRIES)]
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
        return tidy

    @validator(mode="after")
    def _consistent(self) -> Self:
        check_methods(self.explainers, self.ensembles)
        for key, entry in self.metrics.items():
            with blame(f"metrics.{key}"):
                entry.resolve(key)
        fits = ("mlp", "sklearn") if self.data.kind == "table" else ("fashion_cnn", "timm", "torchvision")
        if self.model.kind not in (*fits, "custom"):
            raise ValueError(f"model.kind: {self.data.kind} data needs {', '.join(fits)} or custom")
        if self.task == "regression" and self.select != "all":
            raise ValueError("select: this needs classes, and the task is regression")
        rows, columns = (self.grid, self.grid) if isinstance(self.grid, int) else self.grid
        if rows * columns > MAX_FEATURES:
            raise ValueError(f"grid: {rows * columns:,} cells is past the limit of {MAX_FEATURES:,}")
        has_weights = getattr(self.model, "weights", None) or getattr(self.model, "pretrained", False)
        if self.model.train != "all" and not has_weights:
            raise ValueError("model: give `weights`, or `train: all`; the model would be untrained")
        return self

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.data, FashionData) else self.data.task

    @property
    def test_share(self) -> float:
        """The share to hold out. A model that isn't trained here needs no training samples."""
        return getattr(self.data, "test_share", None) or (1.0 if self.model.train == "none" else 0.2)

    @property
    def samples_a_shard(self) -> int:
        """About a minute of work. It must not depend on the sample count, or more samples would move the shards."""
        return self.shard_size or (8 if isinstance(self.data, ImageData) else 500)

    @property
    def methods(self) -> dict[str, ExplainerEntry | EnsembleEntry]:
        return {**self.explainers, **self.ensembles}

    def with_forward_methods(self) -> "Config":
        """The default ensembles, of heatmaps that need no gradient."""
        heatmaps = {name: ExplainerEntry(**entry) for name, entry in forward_heatmaps(images=True).items()}
        controls = {name: entry for name, entry in self.explainers.items() if name not in GRADIENT_HEATMAPS}
        ensembles = {name: entry.model_copy(update={"of": list(heatmaps)}) for name, entry in self.ensembles.items()}
        return self.model_copy(update={"explainers": heatmaps | controls, "ensembles": ensembles})


def section_of(entry: ExplainerEntry | EnsembleEntry) -> str:
    return "ensembles" if isinstance(entry, EnsembleEntry) else "explainers"


def check_methods(explainers: Mapping[str, ExplainerEntry], ensembles: Mapping[str, EnsembleEntry]) -> None:
    known: list[str] = []
    entries: list[tuple[str, ExplainerEntry | EnsembleEntry]] = [*explainers.items(), *ensembles.items()]
    for key, entry in entries:
        with blame(f"{section_of(entry)}.{key}"):
            locate(entry.plugin, section_of(entry))
            if key in known:
                raise InputError("an explainer has this name too")
            for source in getattr(entry, "of", []):
                if source not in known:
                    raise InputError(
                        f"`of` names {source!r}, which is no explainer or earlier ensemble; {hint(source, known)} "
                        "(a config that sets `explainers` usually sets `ensembles` too, if only to {})"
                    )
        known.append(key)
