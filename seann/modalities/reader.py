"""How the pipeline gets at a modality's data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from seann.config.sections import FeatureSettings
from seann.reading.survey import Survey

Arrays = Mapping[str, Any]
Preprocessing = dict[str, Any] | None  # a modality's own settings, as plain values, that turn raw samples into inputs


class Digests(Protocol):
    """Of what a data set is made from."""

    def file(self, path: str | Path) -> str: ...

    def code(self, source: str) -> Any: ...

    def output_of(self, module: str, request: str) -> str: ...


class Dataset(ABC):
    """The samples of a data artifact, read when they are asked for."""

    def __init__(self, arrays: Arrays, reader: Reader, preprocessing: Preprocessing) -> None:
        self.arrays, self.reader, self.preprocessing = dict(arrays), reader, preprocessing
        self.labels, self.classes = self.arrays["labels"], self.arrays["classes"].tolist()
        self.train, self.test = np.flatnonzero(self.arrays["train"]), np.flatnonzero(self.arrays["test"])

    @property
    def labelled(self) -> bool:
        return bool(self.classes) or self.labels.dtype.kind == "f"

    @property
    def has_masks(self) -> bool:
        return False

    @property
    def notes(self) -> list[str]:
        """Of what was done to suit the model, beyond what the data's own survey has."""
        return []

    @property
    def common(self) -> list[Any]:
        """Plain values: what a shard takes from the data as a whole. See `Reader.by_sample`."""
        return [self.classes, self.has_masks]

    @abstractmethod
    def raw(self, indices: np.ndarray) -> np.ndarray:
        """The samples as a shard stores them, and as they are drawn."""

    def inputs(self, indices: np.ndarray) -> np.ndarray:
        return self.reader.as_inputs(self.raw(indices), self.preprocessing)

    def beside(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        """Further arrays that a shard stores of its samples, for the drawing."""
        return {}

    def marked(self, indices: np.ndarray) -> np.ndarray:
        """Which samples carry the config's `data.marker`. Only asked for if it has one."""
        raise NotImplementedError

    def masks(self, indices: np.ndarray) -> np.ndarray:
        """Booleans over the inputs, empty for a sample that has none. Only asked for if `has_masks`."""
        raise NotImplementedError

    def require_suits(self, fitted: Any) -> None:  # noqa: B027
        """Refuse a reading that differs from what a model that was fitted elsewhere shows of its training."""

    @abstractmethod
    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        """The arrays from which the modality builds its features and its drawing. Each shard stores them.

        `grid` is the features' shape. `owner` and `sizes`, where there are any, lay a map over the input.
        """


class Reader(ABC):
    """For one config's `data`. Making one, and `sources`, are part of planning: they import nothing heavy."""

    # Whether a sample's input owes nothing to the other samples. Then `sources` is a dict by id, and `Dataset.common`
    # holds the rest, so that one sample more leaves the others' maps as they are.
    by_sample = False
    is_self_contained = False  # the data artifact holds the samples, so that later jobs read no source

    def download(self, folder: Path) -> Path:
        """For a config that asks for it: fetch and check the data in an empty folder. Returns its `path`."""
        raise NotImplementedError

    @property
    def is_to_download(self) -> bool:
        return False

    @abstractmethod
    def sources(self, digests: Digests) -> Any:
        """Plain values that change whenever the data does."""

    @abstractmethod
    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        """Check every sample, and hold `share` out unless the data brings its own split.

        The arrays of the data artifact: `ids`, `labels`, `classes`, `train`, `test`, and any of the modality's own.
        For data that `is_to_download`, a stand-in to check the model on.
        """

    def check_model(self, model: Any) -> None:  # noqa: B027
        """Refuse a config's `model` for what can be told before the data is read."""

    def preprocessing(self, model: Any, arrays: Arrays) -> Preprocessing:
        return None

    def as_inputs(self, raw: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        return raw

    def around(self, network: Any, model: Any) -> Any:
        """The network of a config's `model`, with whatever turns a sample into its input, such as a tokenizer."""
        return network

    @abstractmethod
    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset: ...
