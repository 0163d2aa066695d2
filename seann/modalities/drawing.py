"""How the report shows a modality's samples and maps."""

import base64
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a user's name is a dollar sign
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
}


class Gallery(NamedTuple):
    """Some samples, and every method's maps of them."""

    raw: np.ndarray  # as a shard stores them
    ids: Sequence[str]
    captions: Sequence[str]
    maps: Mapping[str, np.ndarray]  # (N, n) for each method
    colours: Sequence[str]  # of the methods
    colormap: str


class Overview(NamedTuple):
    """One method's maps of all samples."""

    cells: np.ndarray  # the samples as people read them
    maps: np.ndarray
    units: str
    first_base: float | None  # what the first sample's values start from
    targets: np.ndarray
    classes: Sequence[str]  # none for a regression


class Drawing(ABC):
    """The page shows a map as marks: the cells of a picture, or named bars."""

    legend: str  # says how to read them
    has_columns = False
    marks: int  # in one map
    shown_from = "inputs"
    noun: str  # for its features

    @abstractmethod
    def figure(self, gallery: Gallery) -> Figure: ...

    def overview(self, shown: Overview) -> Figure:
        """Only asked for where the features have the same names in all samples."""
        raise NotImplementedError

    @abstractmethod
    def layout(self) -> dict[str, Any]:
        """What the page's script needs for all samples: `shape` for cells, `columns` for bars or `shades` for words."""

    @abstractmethod
    def sample(self, raw: np.ndarray) -> dict[str, Any]:
        """What it needs of one, beside its maps. `raw` is a row of the shard's array `shown_from`."""

    def typical(self, raw: np.ndarray) -> dict[str, Any]:
        """As `sample`, for what several samples have in common."""
        return {}

    @abstractmethod
    def summary(self, raw: np.ndarray, maps: np.ndarray) -> str | list[tuple[str, float]]:
        """One method's maps of many samples: a `packed` mean map, or the strongest features by name.

        `raw` holds the first of those samples.
        """

    def packed(self, levels: np.ndarray) -> list[str]:
        """(N, n) in 0..1 -> for each, a byte a mark."""
        return [as_text(row) for row in self.as_marks(levels)]

    @abstractmethod
    def levels(self, maps: np.ndarray) -> np.ndarray:
        """(N, n) -> (N, n) in 0..1: how strongly to show each feature."""

    @abstractmethod
    def as_marks(self, values: np.ndarray) -> np.ndarray:
        """(N, n) -> (N, marks). A mark that stands for several features takes the largest."""


def as_text(shares: np.ndarray) -> str:
    """Numbers in 0..1, as a byte each in base 64."""
    return base64.b64encode(np.round(255 * np.nan_to_num(shares)).astype(np.uint8).tobytes()).decode()


def strongest(names: Sequence[str], values: np.ndarray, count: int = 10) -> list[tuple[str, float]]:
    best = np.argsort(-values, kind="stable")[:count]
    return [(str(names[place]), float(f"{values[place]:.3g}")) for place in best if values[place] > 0]


def short(text: str, limit: int = 22) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"


def class_name(label: Any) -> str:
    """For a sentence, in which a bare number would read as a probability."""
    return repr(str(label)) if isinstance(label, str) else f"class {label}"
