"""Pictures for the pipeline. What takes long to import is imported where it is used, since planning comes here."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from seann.basics.errors import blame
from seann.config.sections import FeatureSettings
from seann.features.tiling import Tiling
from seann.modalities import tiled
from seann.modalities.image import BUNDLED, FashionData, ImageData, fashion, marker
from seann.modalities.image.archives import ARCHIVES
from seann.modalities.image.cropping import Cropping
from seann.modalities.image.folders import Item
from seann.modalities.image.listings import listing, root_of
from seann.modalities.reader import Arrays, Dataset, Digests, Preprocessing, Reader
from seann.reading.survey import Survey
lazy from seann.modalities.image import checking
lazy from seann.modalities.image.pictures import box_mask, read_mask, read_picture
lazy from seann.modalities.image.preprocessing import preprocessing


def reader_of(data: FashionData | ImageData) -> Reader:
    if isinstance(data, FashionData):
        return FashionReader(data)
    return FileReader(data) if data.path else ArchiveReader(data)


class _PictureReader(Reader):
    usual_input = (3, 224)  # a custom model's channels and side, unless the config gives them

    def __init__(self, data: FashionData | ImageData) -> None:
        self.marker = data.marker

    def check_model(self, model: Any) -> None:
        self.preprocessing(model, {})

    def preprocessing(self, model: Any, arrays: Arrays) -> Preprocessing:
        return preprocessing(model, *self.usual_input)

    def as_inputs(self, raw: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        return Cropping(**preprocessing or {}).inputs(raw)


class _Pictures(Dataset):
    """A marker is planted after cropping, and its mask takes the place of any other."""

    reader: _PictureReader

    def __init__(self, arrays: Arrays, reader: _PictureReader, preprocessing: Preprocessing) -> None:
        super().__init__(arrays, reader, preprocessing)
        if reader.marker:
            marker.require_class(reader.marker, self.arrays)

    @property
    def has_masks(self) -> bool:
        return self.reader.marker is not None

    def marked(self, indices: np.ndarray) -> np.ndarray:
        assert self.reader.marker
        return marker.marked(self.reader.marker, self.arrays, indices)

    def masks(self, indices: np.ndarray) -> np.ndarray:
        assert self.reader.marker
        return self.marked(indices)[:, None, None] & marker.square(self.reader.marker, self.shape[1:])[0]

    @property
    def cropping(self) -> Cropping:
        return Cropping(**self.preprocessing or {})

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.cropping.mean), *self.cropping.size)

    def picture(self, index: int) -> Image.Image:
        raise NotImplementedError

    def raw(self, indices: np.ndarray) -> np.ndarray:
        """Bytes (N, C, H, W)."""
        if self.reader.marker is None:
            return self.unmarked(indices)
        pattern = marker.square(self.reader.marker, self.shape[1:])[1]
        return np.where(self.masks(indices)[:, None], pattern, self.unmarked(indices))

    def unmarked(self, indices: np.ndarray) -> np.ndarray:
        pixels = [self.cropping.pixels(self.picture(index)) for index in indices]
        return np.array(pixels, np.uint8).reshape(-1, *self.shape)

    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        limits = self.cropping.inputs(np.array([0, 255]).reshape(2, 1, 1, 1))
        return tiled.layout_of(Tiling.of(self.shape, settings.grid, settings.separate_channels), limits)


class FashionReader(_PictureReader):
    usual_input = (1, 28)
    is_self_contained = True

    def __init__(self, data: FashionData) -> None:
        super().__init__(data)
        self.path = data.path

    @property
    def is_to_download(self) -> bool:
        return not self.path

    def download(self, folder: Path) -> Path:
        for name in fashion.SHA256:
            (folder / f"{name}.gz").write_bytes(fashion.download(name))
        return folder

    def sources(self, digests: Digests) -> Any:
        with blame("data.path"):
            return [digests.file(path) for path in fashion.files(self.path)] if self.path else fashion.SHA256

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        survey.known, survey.is_split_by_seed = {} if self.path else fashion.WHOLE_SET, False
        return fashion.prepare(self.path or BUNDLED)

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _FashionPictures(arrays, self, preprocessing)


class _FashionPictures(_Pictures):
    def picture(self, index: int) -> Image.Image:
        return Image.fromarray(self.arrays["pixels"][index])

    def unmarked(self, indices: np.ndarray) -> np.ndarray:
        pixels = self.arrays["pixels"]
        return pixels[indices, None] if self.shape == (1, *pixels.shape[1:]) else super().unmarked(indices)


class ArchiveReader(_PictureReader):
    """A photo set before it is fetched. Bundled pictures stand in for it."""

    is_to_download = True

    def __init__(self, data: ImageData) -> None:
        super().__init__(data)
        self.marker = None  # the stand-ins lack its class
        self.archive, self.classes = ARCHIVES[data.kind], data.classes

    def download(self, folder: Path) -> Path:
        return self.archive.fetch(folder)

    def sources(self, digests: Digests) -> Any:
        return self.archive.md5

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        survey.known, survey.is_split_by_seed = self.archive.counts, False
        survey.notes.append("these are the counts of the whole set, as published")
        arrays, classes = fashion.prepare(BUNDLED), np.array(self.classes or range(self.archive.classes), str)
        return arrays | {"classes": classes, "labels": np.arange(len(arrays["ids"])) % len(classes)}

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _StandIns(arrays, self, preprocessing)


class _StandIns(_FashionPictures):
    has_masks = True

    def masks(self, indices: np.ndarray) -> np.ndarray:
        return np.ones((len(indices), *self.cropping.size), bool)


class FileReader(_PictureReader):
    by_sample = True

    def __init__(self, data: ImageData) -> None:
        super().__init__(data)
        self.data, self.root = data, root_of(data)

    def sources(self, digests: Digests) -> Any:
        def of_files(item: Item) -> list[str]:
            return [digests.file(self.root / name) for name in (item.path, item.mask) if name]

        items = listing(self.data)
        with blame("data"):
            return {item.path: (item, of_files(item)) for item in items}

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        return checking.prepare(self.data, share, seed, survey)

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _FilePictures(arrays, self, preprocessing)


class _FilePictures(_Pictures):
    reader: FileReader

    @property
    def has_masks(self) -> bool:
        return bool(super().has_masks or any(self.arrays["masks"]) or not np.isnan(self.arrays["boxes"]).all())

    @property
    def common(self) -> list[Any]:
        return [*super().common, int(self.arrays["bits"])]

    def picture(self, index: int) -> Image.Image:
        return read_picture(self.reader.root / self.arrays["ids"][index], int(self.arrays["bits"]))

    def masks(self, indices: np.ndarray) -> np.ndarray:
        if self.reader.marker:
            return super().masks(indices)
        masks = np.zeros((len(indices), *self.cropping.size), bool)
        for mask, index in zip(masks, indices, strict=True):
            size, root, file = self.picture(index).size, self.reader.root, self.arrays["masks"][index]
            if file:
                full = read_mask(root / file, root / self.arrays["ids"][index], size)
            else:
                full = box_mask(self.arrays["boxes"][index], size)
            mask[:] = self.cropping.cut(full, as_mask=True)
        return masks
