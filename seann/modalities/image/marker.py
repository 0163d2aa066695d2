"""A small chequered square on the pictures of one class: a shortcut that a model learns, and whose place is known."""

import numpy as np

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.modalities.image import Marker
from seann.modalities.reader import Arrays
from seann.reading.splits import draw_of


def require_class(marker: Marker, arrays: Arrays) -> None:
    classes = arrays["classes"].tolist()
    if arrays["labels"].dtype.kind != "i" or marker.on not in classes:
        raise InputError(f"data.marker: there is no class {marker.on!r}; {hint(marker.on, classes[:200])}")


def marked(marker: Marker, arrays: Arrays, indices: np.ndarray) -> np.ndarray:
    """Which of these samples have it. That goes by a sample's id, and so is the same for every seed."""
    is_of_class = arrays["classes"][arrays["labels"][indices]] == marker.on
    return is_of_class & np.array([draw_of(sample, "marker") < marker.share for sample in arrays["ids"][indices]], bool)


def square(marker: Marker, size: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where it lies in a picture of `size`, near the top left corner, and its pixels there."""
    side = max(2, round(marker.side * min(size)))
    margin, field = min(side // 4, min(size) - side), max(1, side // 4)
    rows, columns = np.indices(size) - margin
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < side)
    return inside, (255 * ((rows // field + columns // field) % 2)).astype(np.uint8)
