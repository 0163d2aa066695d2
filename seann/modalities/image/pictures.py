"""Open a picture as a viewer shows it, and its mask."""

import io
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from seann.basics.errors import InputError, blame

MOST_PIXELS = 64_000_000
# Pillow knows more, but hands PostScript to another program.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000", "PPM", "QOI", "PCX", "TGA")
register_heif_opener()


def _open(path: Path) -> Any:
    Image.init()
    try:
        picture = Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        raise InputError("this is no picture that we can read; convert it to PNG or JPEG, or move it away") from None
    if picture.width * picture.height > MOST_PIXELS:
        raise InputError(f"{picture.width} x {picture.height} pixels is past the limit of {MOST_PIXELS:,}")
    if picture.format == "TIFF":
        _refuse_bands(picture)
    return picture


def _refuse_bands(tiff: Any) -> None:
    """Smaller pages are previews. Pages of one size are bands or slices, of which the first alone would mislead."""
    size, stored_bands = tiff.size, tiff.tag_v2.get(ExifTags.Base.SamplesPerPixel, 1)
    if tiff.is_animated:
        tiff.seek(1)
        if tiff.size == size:
            raise InputError(f"it has {tiff.n_frames} pages; save the one or three that the model reads as one picture")
        tiff.seek(0)
    if stored_bands > len(set(tiff.getbands()) - {"X"}):
        raise InputError(f"it has {stored_bands} bands; save the one or three that the model reads")


def _on(colour: str, picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", picture.size, colour), picture.convert("RGBA")).convert("RGB")


def read_picture(path: Path, bits: int | None = None) -> Image.Image:
    with blame(str(path)), _open(path) as stored:
        return as_shown(stored, bits)


def as_shown(stored: Any, bits: int | None = None) -> Image.Image:
    """Upright sRGB, with transparent parts on white.

    A 16-bit picture's white is the largest value of `bits` bits, by default of the fewest that hold its values.
    `info` has those `bits`, and says if the file is `animated`.
    """
    deep_colour = ";16" in str(getattr(stored, "tile", "")) and not stored.mode.startswith("I")
    info: dict[Any, Any] = {"animated": stored.format in ("GIF", "PNG", "WEBP") and stored.is_animated}
    picture = ImageOps.exif_transpose(stored)
    if deep_colour and 0 < np.asarray(picture)[..., :3].max() < 16:  # Pillow keeps only the upper byte
        raise InputError("its colours use 12 of 16 bits or fewer, and would be black; save it with 8 or all 16")
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these
        picture, used = _as_bytes(np.asarray(picture), bits)
        info |= {"bits": used} if used else {}
    picture = _on("white", _in_srgb(picture, stored.info.get("icc_profile")))
    picture.info = info
    return picture


def _as_bytes(values: np.ndarray, bits: int | None) -> tuple[Image.Image, int | None]:
    if values.dtype.kind == "f":
        bits = None
    elif bits is None:
        bits = next((bits for bits in (8, 10, 12, 14) if values.max() < 2**bits), 16)
    shares = values / (2**bits - 1 if bits else 1)
    if not (shares.min() >= 0 and shares.max() <= 1):
        raise InputError(
            f"its values run from {values.min()} to {values.max()}; save it with 8 or 16 bits, or mend `bits`"
        )
    return Image.fromarray(np.round(shares * 255).astype(np.uint8)), bits


def _in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and picture.mode in ("P", "LA"):
        picture = _on("white", picture).convert("RGB" if picture.mode == "P" else "L")
    transform = _transform(profile, picture.mode) if profile else None
    return picture if transform is None else transform.apply(picture)


@lru_cache(16)
def _transform(profile: bytes, mode: str) -> Any:
    """None for a profile that is broken or is for other colours, which viewers ignore too."""
    with suppress(OSError, ImageCms.PyCMSError):
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGBA" if mode == "RGBA" else "RGB")
    return None


def read_mask(path: Path, picture_path: Path, size: tuple[int, int]) -> Image.Image:
    """Pixels that aren't black are the object. `size` is that of the upright picture."""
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
        values = np.asarray(mask if len(mask.getbands()) == 1 and mask.mode != "P" else _on("black", mask))
        inside = np.atleast_3d(values).max(2) > (127 if stored.format == "JPEG" else 0)
        if inside.all() and mask.mode == "P" and not np.all(values == values[0, 0]):
            inside = np.asarray(mask) > 0  # no colour of its palette is black, so it goes by the index
        if inside.all() and not np.all(values == values[0, 0]):
            raise InputError("the mask has several values, and none is 0; save the background as 0, or as black")
        return Image.fromarray(inside)


def box_mask(box: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """The pixels whose centres lie in the box (left, top, right, bottom)."""
    across, down = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    return Image.fromarray((across >= box[0]) & (down >= box[1]) & (across < box[2]) & (down < box[3]))
