"""The sections of a config, but for each modality's own `data`. docs/config.md explains each key."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt
from pydantic import model_validator as validator

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.config.limits import MOST_ENTRIES, Epochs, ModelParams, Pixels, Rows, Threads
from seann.config.schema import Section
from seann.config.tasks import GivenTask, Returns
from seann.plugins.catalogue import locate

ColumnNames = str | Annotated[list[str], Field(min_length=1)]
Splits = dict[str, Literal["train", "test"]]
Cells = PositiveInt | Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=3)]  # along each axis


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(str(error)) from None


class DataSection(Section):
    """What every modality's `data` has."""

    kind: str
    path: str | None = None
    origin: str | None = None  # where to get it, for whoever lacks it
    task: GivenTask = "classification"

    def suit(self, model: Any) -> None:
        """Settle the keys whose defaults depend on the config's `model`."""


class SheetData(DataSection):
    """How a table or a list of pictures is read, where the file doesn't say."""

    task: GivenTask
    target_col: ColumnNames | None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []

    @validator(mode="after")
    def _one_class(self) -> Self:
        if self.task == "classification" and isinstance(self.target_col, list) and len(self.target_col) > 1:
            raise ValueError("`target_col` names several columns, so `task` is multilabel or regression")
        return self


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
    kind: Literal["fashion_cnn", "cnn", "mlp"]


class NamedModel(Trained):
    kind: Literal["timm", "torchvision", "huggingface"]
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


class FittedModel(Section):
    """An estimator or a function that is used as it is."""

    kind: Literal["fitted"]
    path: str | None = None
    factory: str | None = None
    train: Literal["none"] = "none"
    params: ModelParams = {}
    classes: list[str] | None = None
    returns: Returns | None = None

    @validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path) == bool(self.factory) or (self.params and not self.factory):
            raise ValueError("give its file as `path`, or else a `factory` that returns it, with its `params`")
        return self


Model = Annotated[OwnModel | NamedModel | CustomModel | SklearnModel | FittedModel, Field(discriminator="kind")]


class ExplainerEntry(Section):
    plugin: str = Field(alias="class")
    params: dict[str, Any] = {}
    absolute: bool | None = None


class EnsembleEntry(Section):
    plugin: str = Field(alias="class")
    of: Annotated[list[str], Field(min_length=1, max_length=MOST_ENTRIES)]
    params: dict[str, Any] = {}


Entry = ExplainerEntry | EnsembleEntry


class MetricEntry(Section):
    plugin: str | None = Field(None, alias="class")
    metric: str | None = None
    params: dict[str, Any] = {}

    def identity(self, key: str) -> str:
        """As a method's `optimises` names it, whatever the entry's key."""
        name, fill = self.resolve(key)[1].removeprefix("get_"), self.params.get("fill", "baseline")
        return name if fill == "baseline" else f"{name}:{fill}"

    def resolve(self, key: str) -> tuple[str, str]:
        """The class, as `source:Class`, and the name of its method."""
        name = self.metric or key
        spec = locate(self.plugin or name, "metrics")
        return spec, f"get_{name if self.plugin else name.lower()}"


class Figures(Section):
    gallery: Annotated[int, Field(ge=1, le=40)] = 8
    dpi: Annotated[int, Field(ge=30, le=600)] = 130
    colormap: str = "inferno"
    audit: str | None = None  # the method whose maps the audit goes by


class FeatureSettings(Section):
    """How an input with places is cut into features. None leaves it to the input's shape."""

    grid: Cells | None = None
    separate_channels: bool | None = None


def section_of(entry: Entry) -> str:
    return "ensembles" if isinstance(entry, EnsembleEntry) else "explainers"


def check_methods(explainers: Mapping[str, ExplainerEntry], ensembles: Mapping[str, EnsembleEntry]) -> None:
    known: list[str] = []
    entries: list[tuple[str, Entry]] = [*explainers.items(), *ensembles.items()]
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
