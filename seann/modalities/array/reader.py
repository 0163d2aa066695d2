"""Arrays for the pipeline."""

from functools import cached_property
from typing import Any

import numpy as np

from seann.basics.errors import InputError, blame
from seann.config.sections import FeatureSettings, OwnModel
from seann.features.tiling import Tiling
from seann.modalities import tiled
from seann.modalities.array import ArrayData, checking
from seann.modalities.array.sources import Source, source_of
from seann.modalities.reader import Arrays, Dataset, Digests, Preprocessing, Reader
from seann.reading.survey import Survey


class ArrayReader(Reader):
    def __init__(self, data: ArrayData) -> None:
        self.data = data

    def sources(self, digests: Digests) -> Any:
        if not self.data.path:
            with blame("data.factory"):
                digests.code(str(self.data.factory).rpartition(":")[0])  # so that jobs refuse a later edit of it
            return digests.output_of(checking.__name__, self.data.model_dump_json())
        with blame("data.path"):
            return digests.file(self.data.path)

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        return checking.prepare(self.data, share, seed, survey)

    def preprocessing(self, model: Any, arrays: Arrays) -> Preprocessing:
        """Our own network gets standardised channels. The user's gets them as they are, but for `mean` and `std`."""
        mean, spread = arrays["channels"][:2].tolist()
        if isinstance(model, OwnModel):
            return {"mean": mean, "std": spread}
        if model.size:
            raise InputError("`size` is for pictures; arrays keep theirs")
        if {len(model.mean or [0]), len(model.std or [1])} - {1, len(mean)}:
            raise InputError(f"mean and std have one value, or one for each of the {len(mean)} channels")
        return {"mean": model.mean or [0], "std": model.std or [1]}

    def as_inputs(self, raw: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        assert preprocessing is not None
        mean, spread = (np.reshape(preprocessing[key], (-1, *[1] * (raw.ndim - 2))) for key in ("mean", "std"))
        return ((raw - mean) / spread).astype(np.float32, order="C")

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _Samples(arrays, self, preprocessing)


class _Samples(Dataset):
    reader: ArrayReader

    @cached_property
    def source(self) -> Source:
        return source_of(self.reader.data)

    @property
    def shape(self) -> list[int]:
        return self.arrays["shape"].tolist()

    @property
    def has_masks(self) -> bool:
        return bool(self.arrays["has_masks"])

    def raw(self, indices: np.ndarray) -> np.ndarray:
        return self.source[indices].inputs if len(indices) else np.empty((0, *self.shape), np.float32)

    def masks(self, indices: np.ndarray) -> np.ndarray:
        masks = self.source[indices].masks if len(indices) else None
        return np.empty((0, *self.shape[1:]), bool) if masks is None else masks > 0

    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        lowest_and_highest = self.arrays["channels"][2:].reshape(2, -1, *[1] * (len(self.shape) - 1))
        limits = self.reader.as_inputs(lowest_and_highest, self.preprocessing)
        return tiled.layout_of(Tiling.of(self.shape, settings.grid, settings.separate_channels), limits)


reader_of = ArrayReader
