"""Pictures in files, and Fashion-MNIST."""

from typing import Annotated, Literal, Self

from pydantic import Field
from pydantic import model_validator as validator

from seann.config.files import WORKFLOW
from seann.config.schema import Section, Share
from seann.config.sections import ColumnNames, DataSection, SheetData, Splits
from seann.config.tasks import GivenTask
from seann.modalities import tiled
from seann.modalities.modality import Modality

BUNDLED = str(WORKFLOW / "resources" / "fashion_mnist")


class Marker(Section):
    on: str = Field(alias="class")
    share: Share = 1  # of that class's pictures
    side: Annotated[float, Field(gt=0, le=0.5)] = 1 / 7  # of the picture's shorter side


class FashionData(DataSection):
    kind: Literal["fashion_mnist"]
    task: Literal["classification"] = "classification"
    full: bool = False
    download: bool = False
    marker: Marker | None = None

    @validator(mode="after")
    def _bundled(self) -> Self:
        self.path = self.path or (None if self.full or self.download else BUNDLED)
        return self


class ImageData(SheetData):
    kind: Literal["images", "cub", "tiny_imagenet"]
    task: GivenTask = "classification"
    target_col: ColumnNames | None = None
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    splits: Splits | None = None
    bits: Annotated[int, Field(ge=8, le=16)] | None = None
    test_share: Share | None = None
    download: bool = False
    marker: Marker | None = None

    @validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.download and self.kind == "images":
            raise ValueError("`download` is for fashion_mnist, cub and tiny_imagenet")
        if not (self.path or self.download):
            raise ValueError("give the `path` of the pictures")
        return self


IMAGE = Modality(
    __name__,
    sections=(FashionData, ImageData),
    models=("fashion_cnn", "timm", "torchvision", "huggingface"),
    defaults={
        "model": {"kind": "fashion_cnn"},
        **tiled.METHODS,
        "metrics": {"aupc": {}, **tiled.METRICS},
    },
    fewest_axes=2,
)
