"""Where arrays come from: an npz file or a torch Dataset. Neither is ever held in memory whole."""

import shutil
import struct
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.modalities.array import ArrayData
from seann.plugins.loading import load
lazy from seann.basics.seeds import global_seed


class Part(NamedTuple):
    """Some samples. Each array has one row a sample."""

    inputs: np.ndarray
    labels: np.ndarray | None = None
    masks: np.ndarray | None = None


class Source(ABC):
    count: int
    split: np.ndarray | None = None  # each sample's, by name
    ignored: list[str] = []  # the names of what else it holds

    @abstractmethod
    def __getitem__(self, indices: np.ndarray) -> Part: ...


def source_of(data: ArrayData) -> Source:
    return NpzFile(data.path) if data.path else TorchDatasets(str(data.factory), data.params)


class _StoredArray:
    """One member of an npz file, read in place. A compressed one is first unpacked into a temporary file."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        member = archive.getinfo(f"{name}.npy")
        self.file: IO[bytes]
        if member.compress_type == zipfile.ZIP_STORED:
            self.file = Path(str(archive.filename)).open("rb")  # noqa: SIM115
            self.file.seek(member.header_offset + 26)  # where a zip file has the lengths of a member's name and extras
            self.file.seek(sum(struct.unpack("<HH", self.file.read(4))), 1)
        else:
            self.file = tempfile.TemporaryFile()  # noqa: SIM115
            with archive.open(member) as packed:
                shutil.copyfileobj(packed, self.file, 2**20)
            self.file.seek(0)
        read_header = npy.read_array_header_1_0 if npy.read_magic(self.file) == (1, 0) else npy.read_array_header_2_0
        self.shape, by_columns, self.dtype = read_header(self.file)
        self.offset, self.order = self.file.tell(), "F" if by_columns else "C"
        if self.dtype.hasobject:
            raise InputError(
                f"`{name}` holds Python objects, which we don't unpickle; save numbers of one shape, or text"
            )
        if not self.shape or 0 in self.shape:
            raise InputError(f"`{name}` has shape {self.shape}, and so no samples")

    def __getitem__(self, indices: Any) -> np.ndarray:
        # Mapped anew each time, so that what has been read doesn't stay in this process.
        return np.array(np.memmap(self.file, self.dtype, "r", self.offset, self.shape, self.order)[indices])  # type: ignore[call-overload]

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


class NpzFile(Source):
    def __init__(self, path: str) -> None:
        if not zipfile.is_zipfile(path):
            cause = "this is no npz file" if Path(path).is_file() else "no such file"
            raise InputError(f"{cause}; save one as np.savez(path, inputs=inputs, labels=labels)")
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist()]
            if "inputs" not in names:
                raise InputError(f"it has no array `inputs`; {hint('inputs', names)}")
            self.arrays = {name: _StoredArray(archive, name) for name in (*Part._fields, "split") if name in names}
        self.count, self.ignored = self.arrays["inputs"].shape[0], [name for name in names if name not in self.arrays]
        for name in self.ignored:
            if name.lower().removesuffix("s") in ("input", "label", "mask", "split"):
                raise InputError(f"is the array {name!r} meant as `labels`, `masks` or `split`? Give it that name")
        for name, array in self.arrays.items():
            if array.shape[0] != self.count:
                raise InputError(f"`{name}` has {array.shape[0]:,} rows, and `inputs` {self.count:,}")
        if "split" in self.arrays:
            self.split = self.arrays["split"][:].astype(str).ravel()

    def __getitem__(self, indices: np.ndarray) -> Part:
        return Part(**{name: self.arrays[name][indices] for name in Part._fields if name in self.arrays})


class TorchDatasets(Source):
    """A factory's Dataset, or its dict from each split's name to one."""

    def __init__(self, factory: str, params: Mapping[str, Any]) -> None:
        with global_seed(0):  # so that made-up data is the same in every job
            made = load(factory)(**params)
        self.datasets = list(made.values()) if isinstance(made, Mapping) else [made]
        if not all(hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__") for dataset in self.datasets):
            raise InputError(
                f"it returns {type(made).__name__}, not a Dataset with a length, or a dict of those by split"
            )
        sizes = [len(dataset) for dataset in self.datasets]
        self.count, self.starts = sum(sizes), np.cumsum([0, *sizes[:-1]])
        if self.count == 0:
            raise InputError("its Dataset has no samples")
        if isinstance(made, Mapping):
            self.split = np.repeat(list(map(str, made)), sizes)

    def __getitem__(self, indices: np.ndarray) -> Part:
        samples = [self._sample(index) for index in indices.tolist()]
        for index, sample in zip(indices, samples, strict=True):
            if [part.shape for part in sample] != [part.shape for part in samples[0]]:
                raise InputError(f"samples {indices[0]} and {index} differ in shape; crop or pad them to one")
        return Part(*map(np.stack, zip(*samples, strict=True)))

    def _sample(self, index: int) -> list[np.ndarray]:
        which = int(np.searchsorted(self.starts, index, "right")) - 1
        with blame(f"sample {index}"):
            item = self.datasets[which][index - int(self.starts[which])]
            parts = item if isinstance(item, (tuple, list)) else [item]
            if len(parts) > 3 or not hasattr(parts[0], "shape"):
                raise InputError(
                    "it must be a tensor or an array, alone or in a tuple (inputs, label) or (inputs, label, mask)"
                )
            return [_as_array(part) for part in parts]


def _as_array(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
            value = value.float()
    return np.asarray(value)
