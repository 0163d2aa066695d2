"""Samples of a prepared data set, read when they are asked for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seann.data.pictures import box_mask, read_mask, read_picture
from seann.data.view import View


class Dataset:
    """`arrays` is a data artifact, `root` the folder of its pictures, and `view` None for a table."""

    def __init__(self, arrays: Mapping[str, Any], root: str, view: View | None) -> None:
        self.arrays, self.root, self.view = dict(arrays), Path(root), view
        self.labels = self.arrays["labels"]
        self.train, self.test = np.flatnonzero(arrays["train"]), np.flatnonzero(arrays["test"])

    @property
    def classes(self) -> list[str]:
        return self.arrays["classes"].tolist()

    @property
    def labelled(self) -> bool:
        return bool(self.classes) or self.labels.dtype.kind == "f"

    @property
    def has_masks(self) -> bool:
        return "masks" in self.arrays and bool(any(self.arrays["masks"]) or not np.isnan(self.arrays["boxes"]).all())

    def raw(self, indices: np.ndarray) -> np.ndarray:
        """Bytes (N, C, H, W) of pictures, or a table's inputs (N, D)."""
        if self.view is None:
            return self.arrays["inputs"][indices]
        shape = (len(self.view.mean), *self.view.size)
        if "pixels" in self.arrays and shape == (1, *self.arrays["pixels"].shape[1:]):
            return self.arrays["pixels"][indices, None]
        return np.array([self.view.pixels(self._picture(index)) for index in indices], np.uint8).reshape(-1, *shape)

    def inputs(self, indices: np.ndarray) -> np.ndarray:
        return self.view.inputs(self.raw(indices)) if self.view else self.raw(indices)

    def masks(self, indices: np.ndarray) -> np.ndarray | None:
        """(N, H, W), empty for a sample with neither mask nor box; None if the data has none at all."""
        if not self.has_masks or self.view is None:
            return None
        files, boxes = self.arrays["masks"], self.arrays["boxes"]
        masks = np.zeros((len(indices), *self.view.size), bool)
        for mask, index in zip(masks, indices, strict=True):
            size, picture = self._picture(index).size, self.root / self.arrays["ids"][index]
            full = read_mask(self.root / files[index], picture, size) if files[index] else box_mask(boxes[index], size)
            mask[:] = self.view.cut(full, as_mask=True)
        return masks

    def _picture(self, index: int) -> Image.Image:
        if "pixels" in self.arrays:
            return Image.fromarray(self.arrays["pixels"][index])
        return read_picture(self.root / self.arrays["ids"][index], int(self.arrays["bits"]))
