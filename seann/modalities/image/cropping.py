"""Cut a picture, or its mask, to a model's input."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from seann.models.hub import processor_of


@dataclass(frozen=True)
class Cropping:
    """A model's preprocessing: scale to cover `size` / `crop`, cut out the centre, and standardise."""

    size: tuple[int, int]
    mean: tuple[float, ...]  # one for each channel
    std: tuple[float, ...]
    crop: float = 1.0
    interpolation: str = "bilinear"
    squash: bool = False  # scale each side apart
    border: bool = False  # scale to fit inside, and pad with the mean colour
    processor: str | None = None  # the Hugging Face model whose own processor does the cutting

    def cut(self, picture: Image.Image, as_mask: bool = False) -> Image.Image:
        if self.processor:
            return self._cut_by(processor_of(self.processor), picture, as_mask)
        height, width = self.size
        high, wide = self._scaled(picture.height, picture.width)
        scaled = picture.resize((wide, high), Image.Resampling["NEAREST" if as_mask else self.interpolation.upper()])
        fill = tuple(round(255 * value) for value in self.mean) if self.border and not as_mask else 0
        canvas = Image.new(picture.mode, (width, height), fill)
        # As torchvision does, padding is rounded down and cropping to the nearest.
        left, top = (gap // 2 if gap > 0 else round(gap / 2) for gap in (width - wide, height - high))
        canvas.paste(scaled, (left, top))
        return canvas

    def _cut_by(self, process: Callable[[Image.Image], Any], picture: Image.Image, as_mask: bool) -> Image.Image:
        levels = process(picture.convert("RGB")).numpy().transpose(1, 2, 0) * self.std + self.mean
        return Image.fromarray(levels[..., 0] > 0.5 if as_mask else np.round(255 * levels.clip(0, 1)).astype(np.uint8))

    def _scaled(self, height: int, width: int) -> tuple[int, int]:
        high, wide = (math.floor(side / self.crop + 1e-6) for side in self.size)
        if self.squash:
            return high, wide
        if high == wide and not self.border:
            return max(high, wide * height // width), max(wide, high * width // height)
        ratio = (max if self.border else min)(height / high, width / wide)
        return max(1, round(height / ratio)), max(1, round(width / ratio))

    def pixels(self, picture: Image.Image) -> np.ndarray:
        """(C, H, W) bytes."""
        mode = "L" if len(self.mean) == 1 else "RGB"
        return np.atleast_3d(np.asarray(self.cut(picture.convert(mode)))).transpose(2, 0, 1)

    def inputs(self, pixels: np.ndarray) -> np.ndarray:
        """(..., C, H, W) bytes -> what the model takes."""
        mean, std = (np.array(values, np.float32)[:, None, None] for values in (self.mean, self.std))
        return (pixels.astype(np.float32) / 255 - mean) / std
