"""Open a picture as a viewer shows it, with its mask, and cut both to a model's input."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from seann.errors import InputError, blame

MAX_PIXELS = 64_000_000


@dataclass(frozen=True)
class View:
    """A model's preprocessing: scale to cover `size` / `crop`, cut out the centre, and standardise."""

    size: tuple[int, int]
    mean: tuple[float, ...]  # one for each channel
    std: tuple[float, ...]
    crop: float = 1.0
    interpolation: str = "bilinear"
    squash: bool = False  # scale each side apart
    border: bool = False  # scale to fit inside, and pad with the mean colour

    def cut(self, picture: Image.Image, as_mask: bool = False) -> Image.Image:
        height, width = self.size
        high, wide = self._scaled(picture.height, picture.width)
        scaled = picture.resize((wide, high), Image.Resampling["NEAREST" if as_mask else self.interpolation.upper()])
        fill = tuple(round(255 * value) for value in self.mean) if self.border and not as_mask else 0
        canvas = Image.new(picture.mode, (width, height), fill)
        # As torchvision does, padding is rounded down and cropping to the nearest.
        left, top = (gap // 2 if gap > 0 else round(gap / 2) for gap in (width - wide, height - high))
        canvas.paste(scaled, (left, top))
        return canvas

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


def _open(path: Path) -> Image.Image:
    picture = Image.open(path)
    if picture.width * picture.height > MAX_PIXELS:
        raise InputError(f"{picture.width} x {picture.height} pixels is past the limit of {MAX_PIXELS:,}")
    return picture


def _on(colour: str, picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture.convert("RGBA")).convert("RGB")


def read_picture(path: Path) -> Image.Image:
    """Upright RGB, with transparent parts on white."""
    with blame(str(path)), _open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these
            values = np.asarray(picture) / (1 if picture.mode == "F" else 65535)
            if not (values.min() >= 0 and values.max() <= 1):
                raise InputError("its values have no standard range; save it with 8 or 16 bits")
            picture = Image.fromarray(np.round(values * 255).astype(np.uint8))
        return _on("white", picture)


def read_mask(path: Path, picture_path: Path, size: tuple[int, int]) -> Image.Image:
    """Non-zero pixels are the object. `size` is that of the upright picture."""
    with blame(str(path)), _open(path) as stored, _open(picture_path) as picture:
        turn = picture.getexif().get(ExifTags.Base.Orientation, 1)
        if turn in range(2, 9) and ExifTags.Base.Orientation not in stored.getexif() and stored.size == picture.size:
            if stored.size == size:
                raise InputError(
                    f"{picture_path.name} is turned by EXIF, and the mask's size doesn't show if the mask is too. "
                    "Give the mask an EXIF orientation, or save the picture upright"
                )
            stored.getexif()[ExifTags.Base.Orientation] = turn
        mask = ImageOps.exif_transpose(stored)
        if mask.size != size:
            raise InputError(f"the mask is {mask.size}, and its picture {size}")
        values = np.asarray(mask if len(mask.getbands()) == 1 else _on("black", mask))
        return Image.fromarray(np.atleast_3d(values).max(2) > (127 if stored.format == "JPEG" else 0))


def box_mask(box: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """The pixels whose centres lie in the box (left, top, right, bottom)."""
    across, down = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    return Image.fromarray((across >= box[0]) & (down >= box[1]) & (across < box[2]) & (down < box[3]))
