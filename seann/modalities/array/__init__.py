"""Signals, volumes and images of any number of bands, as arrays of numbers."""

from typing import Any, Literal, Self

from pydantic import model_validator as validator

from seann.config.schema import Share
from seann.config.sections import DataSection, Splits
from seann.modalities import tiled
from seann.modalities.modality import Modality


class ArrayData(DataSection):
    kind: Literal["arrays"]
    factory: str | None = None
    params: dict[str, Any] = {}
    splits: Splits | None = None
    test_share: Share | None = None

    @validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.path) == bool(self.factory) or (self.params and not self.factory):
            raise ValueError("give an npz file as `path`, or else a `factory` of a torch Dataset, with its `params`")
        return self


ARRAY = Modality(
    __name__,
    sections=(ArrayData,),
    models=("cnn",),
    defaults={"model": {"kind": "cnn"}, **tiled.METHODS, "metrics": tiled.METRICS},
)
