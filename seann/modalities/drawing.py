"""How the report shows a modality's samples and maps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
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
    picture_bytes = 6000  # about what one sample adds to the page, beside its maps

    @abstractmethod
    def figure(self, gallery: Gallery) -> Figure: ...

    def overview(self, shown: Overview) -> Figure:
        """Only asked for where the features have the same names in all samples."""
        raise NotImplementedError

    @abstractmethod
    def page(self, raw: Iterable[np.ndarray]) -> dict[str, Any]:
        """What the page's script needs beside the maps: `columns` for bars, or `shape` and `pictures` for cells."""

    @abstractmethod
    def levels(self, maps: np.ndarray) -> np.ndarray:
        """(N, n) -> (N, n) in 0..1: how strongly to show each feature."""

    @abstractmethod
    def as_marks(self, values: np.ndarray) -> np.ndarray:
        """(N, n) -> (N, marks). A mark that stands for several features takes the largest."""


def short(text: str, limit: int = 22) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"


def class_name(label: Any) -> str:
    """For a sentence, in which a bare number would read as a probability."""
    return repr(str(label)) if isinstance(label, str) else f"class {label}"
