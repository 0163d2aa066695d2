"""Tell from a user's inputs which kind of data they are."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image, fromarray
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, IterableDataset
lazy import pandas as pd

from seann.basics.errors import InputError, blame
from seann.features.given import checked
from seann.modalities.array.case import ArrayCase
from seann.modalities.case import Case, Request
from seann.modalities.image.case import ImageCase, PictureCase
lazy from seann.modalities.table.case import TableCase
lazy from seann.modalities.text import files
lazy from seann.modalities.text.case import TextCase

_INPUT_KEYS = ("pixel_values", "image", "img", "inputs", "input", "x", "text")
_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".pq"}


def case_of(request: Request, inputs: Any) -> Case:
    if getattr(inputs, "ndim", None) == 1 and request.background is not None:  # one row
        return TableCase(request, inputs if hasattr(inputs, "index") else inputs[None])
    with blame("inputs"):
        inputs = _gathered(inputs, takes_pictures=bool(request.preprocess) or request.source.reads_text is False)
    if _are_texts(request, inputs):
        return TextCase(request, [text for item in inputs for text in _texts_of(item)])
    if isinstance(inputs, list) and _is_table_file(inputs[0]):
        if len(inputs) > 1:
            raise InputError("inputs: give one table at a time")
        return TableCase(request, Path(inputs[0]))
    if isinstance(inputs, list):
        return PictureCase(request, inputs)
    is_one_image = inputs.ndim == 3 and len(inputs) in (1, 3) and _starts_with_planes(request.source.model)
    return case_of_numbers(request, inputs[None] if is_one_image else inputs)


def case_of_numbers(request: Request, inputs: Any) -> Case:
    """For inputs as the model takes them."""
    shape = getattr(inputs, "shape", None) or checked(inputs, "inputs", "cpu").shape
    if len(shape) == 2:
        return TableCase(request, inputs)
    return (ImageCase if len(shape) == 4 and shape[1] in (1, 3) else ArrayCase)(request, inputs)


def _are_texts(request: Request, inputs: Any) -> bool:
    """A string is a text, unless the model takes pictures, or it names a picture, a table or a folder of pictures."""
    if not (isinstance(inputs, list) and all(isinstance(item, (str, os.PathLike)) for item in inputs)):
        return False
    if request.source.reads_text is not None or request.preprocess:
        return bool(request.source.reads_text)
    first = inputs[0]
    if not isinstance(first, str):
        return Path(first).suffix.lower() in (".txt", ".jsonl")
    return not (re.search(r"(?i)\.(jpe?g|png|tiff?|webp|heic)$", first) or _is_table_file(first) or _is_folder(first))


def _is_folder(text: str) -> bool:
    return "/" in text and len(text.encode(errors="replace")) < 250 and Path(text).is_dir()


def _texts_of(item: str | os.PathLike[str]) -> list[str]:
    """A string is the text itself. A `Path` is a text file, a folder of those, or a table with a column `text`."""
    if isinstance(item, str):
        return [item]
    with blame(os.fspath(item)):
        return files.plain_texts(Path(item))


def _is_table_file(item: Any) -> bool:
    return isinstance(item, (str, os.PathLike)) and not _TABLES.isdisjoint(map(str.lower, Path(item).suffixes[-2:]))


def _gathered(inputs: Any, takes_pictures: bool) -> Any:
    """A list of pictures, paths or texts; or else numbers with one row a sample."""
    if isinstance(inputs, tuple) and len(inputs) == 1 and isinstance(inputs[0], Tensor):  # as Captum passes them
        inputs = inputs[0]
    if takes_pictures and _is_bytes(inputs):
        inputs = list(inputs) if inputs.ndim == 4 else [inputs]
    elif isinstance(inputs, DataLoader):
        inputs = [sample for batch in inputs for sample in _without_label(batch)]
    elif isinstance(inputs, Dataset) or type(inputs).__module__.startswith("datasets."):
        given: Any = inputs
        is_stream = isinstance(inputs, IterableDataset) or not hasattr(inputs, "__len__")
        inputs = list(map(_without_label, given if is_stream else (given[place] for place in range(len(given)))))
    elif _is_raw(inputs):
        return [inputs]
    elif isinstance(inputs, np.ndarray) and inputs.ndim == 4 and len(inputs) and _is_raw(inputs[0]):
        return list(inputs)
    elif hasattr(inputs, "__array__") and not (np.ndim(inputs) == 1 and _may_be_texts(inputs)):
        return inputs
    items: list[Any] = [_as_picture(item) if takes_pictures and _is_bytes(item) else item for item in inputs]
    if not items:
        raise InputError("they hold no sample")
    if all(map(_is_raw, items)):
        return items
    if any(map(_holds_text, items)):
        place = next(place for place, item in enumerate(items) if not _is_raw(item))
        raise InputError(f"sample {place} is {items[place]!r:.60}, where one text or path is expected")
    if isinstance(inputs, tuple):  # Captum's way to give a model several inputs, which `checked` refuses
        return checked(inputs, "they", "cpu")
    return torch.stack(items) if all(isinstance(item, Tensor) for item in items) else np.array(items)


def _is_bytes(item: Any) -> bool:
    """A decoded picture, or a batch of them. No model whose preprocessing is known takes those as they are."""
    return isinstance(item, (Tensor, np.ndarray)) and item.dtype in (torch.uint8, np.uint8) and item.ndim >= 2


def _as_picture(decoded: Tensor | np.ndarray) -> Image:
    """(H, W), (H, W, C), or (C, H, W) as torchvision decodes it."""
    pixels = np.atleast_3d(decoded.cpu().numpy() if isinstance(decoded, Tensor) else decoded)
    if pixels.shape[-1] > 4:
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim > 3 or pixels.shape[-1] > 4:
        raise InputError(f"bytes of shape {tuple(decoded.shape)} are no picture; give several as (N, C, H, W)")
    return fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)


def _may_be_texts(column: Any) -> bool:
    """Texts with gaps, but not a table's row, which has numbers too."""
    return any(isinstance(item, str) for item in column) and all(
        isinstance(item, str) or pd.isna(item) for item in column
    )


def _holds_text(item: Any) -> bool:
    parts = item.values() if isinstance(item, Mapping) else item if isinstance(item, (tuple, list)) else [item]
    return any(isinstance(part, str) for part in parts)


def _is_raw(item: Any) -> bool:
    """A path, a text or a picture that is yet to be preprocessed."""
    is_bytes = isinstance(item, np.ndarray) and item.dtype == np.uint8
    return isinstance(item, (str, os.PathLike, Image)) or (is_bytes and item.ndim == 3 and item.shape[2] in (3, 4))


def _without_label(item: Any) -> Any:
    if isinstance(item, Mapping):
        for key in filter(item.__contains__, _INPUT_KEYS):
            return item[key]
        raise InputError(f"a sample has the keys {list(item)}, and none of {', '.join(_INPUT_KEYS)}")
    return item[0] if isinstance(item, (tuple, list)) else item


def _starts_with_planes(model: Any) -> bool:
    """Whether it is built for pictures, so that three axes are one of those and not a batch of signals."""
    layers = model.modules() if isinstance(model, nn.Module) else ()
    first = next((layer for layer in layers if isinstance(layer, (nn.Conv1d, nn.Conv2d, nn.Linear))), None)
    return isinstance(first, nn.Conv2d) and min(first.kernel_size) > 1
