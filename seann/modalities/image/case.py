"""Pictures in memory or in files, and images that are preprocessed already."""

import io
import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from seann.basics.errors import InputError, blame, refuse_all
from seann.basics.progress import progress_bar
from seann.basics.scaling import rescale
from seann.modalities.array.case import ArrayCase
from seann.modalities.case import Request
from seann.modalities.explanation import Explanation
from seann.modalities.image.explanation import PictureExplanation
from seann.modalities.image.folders import Box, pictures_in
from seann.modalities.image.framing import frame_of
from seann.modalities.image.pictures import as_shown, read_picture
from seann.models.libraries import Preprocess
from seann.reading.survey import Survey


class _Shown(NamedTuple):
    content: np.ndarray  # the bytes of a picture's file, since many large pictures wouldn't fit in memory decoded
    frame: Box


class ImageCase(ArrayCase):
    """Of preprocessed images (N, 1 or 3, H, W), which are drawn scaled to their own range."""

    def shown(self, place: int) -> _Shown:
        image = self.inputs[place].movedim(0, -1).cpu().numpy()
        pixels = np.round(255 * rescale(image.ravel())).astype(np.uint8).reshape(image.shape)
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        return _Shown(_encoded(picture), (0, 0, *picture.size))

    def explanation(self, place: int, **found: Any) -> Explanation:
        if self.features.tiling.separate_channels:
            return super().explanation(place, **found)
        content, frame = self.shown(place)
        return PictureExplanation(content=content, frame=list(frame), input_size=list(self.inputs.shape[2:]), **found)


class PictureCase(ImageCase):
    """Of PIL images, arrays of bytes (H, W) or (H, W, C), paths and folders."""

    def __init__(self, request: Request, given: Sequence[Any]) -> None:
        preprocess = _checked(request.preprocess or request.source.preprocess())
        frame = cache(partial(frame_of, preprocess))
        sources = [source for item in given for source in _within(item)]
        inputs, self._shown, faults = [], [], []
        for source in progress_bar(sources, desc="reading", unit="picture"):
            try:
                picture = _opened(source)
            except InputError as error:
                faults.append(str(error))
                continue
            inputs.append(preprocess(picture))
            if len(inputs) == 1:
                _refuse_random(preprocess, picture, inputs[0])
            self._shown.append(_Shown(_encoded(picture), frame(picture.size)))
        refuse_all(faults)
        if len({sample.shape for sample in inputs}) > 1:
            raise InputError("preprocess: it gives inputs of different sizes; add a crop, or explain them one by one")
        super().__init__(request, torch.stack(inputs))
        self.ids = [str(source) if isinstance(source, Path) else place for place, source in enumerate(sources)]

    def shown(self, place: int) -> _Shown:
        return self._shown[place]


def _within(item: Any) -> list[Any]:
    """A folder's pictures, or the one picture."""
    if not isinstance(item, (str, os.PathLike)):
        return [item]
    path = Path(item).expanduser()
    if not path.exists():
        raise InputError(f"{os.fspath(item)!r}: no such file or folder")
    found = [path.joinpath(*parts) for parts in pictures_in(path, Survey())] if path.is_dir() else [path]
    if not found:
        raise InputError(f"{os.fspath(item)!r}: found no pictures")
    return found


def _opened(source: Any) -> Image.Image:
    if isinstance(source, Path):
        return read_picture(source)
    with blame("inputs"):
        return as_shown(source if isinstance(source, Image.Image) else Image.fromarray(source))


def _encoded(picture: Image.Image) -> np.ndarray:
    is_small = picture.width * picture.height < 100_000 or max(picture.size) > 65_000  # past JPEG's limit
    picture.save(content := io.BytesIO(), "PNG" if is_small else "JPEG", quality=92, compress_level=1)
    return np.frombuffer(content.getvalue(), np.uint8)


def _checked(preprocess: Preprocess) -> Preprocess:
    def checked(picture: Image.Image) -> Tensor:
        with blame("preprocess"):
            sample = torch.as_tensor(preprocess(picture))
            if sample.ndim not in (3, 4) or sample.shape[:-3].numel() != 1:
                raise InputError(f"it gives shape {tuple(sample.shape)}; expected (channels, height, width)")
        return sample.reshape(sample.shape[-3:])

    return checked


def _refuse_random(preprocess: Preprocess, picture: Image.Image, first: Tensor) -> None:
    """A random mirror gives the same input half the time, so the generator is watched too."""
    state = torch.get_rng_state()
    if not (torch.equal(preprocess(picture), first) and torch.equal(state, torch.get_rng_state())):
        raise InputError("preprocess: it draws random numbers, as for training; give the one for evaluation")
