"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from its IDX files."""

import gzip
import hashlib
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np

from seann.basics.errors import InputError, blame

URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion"
CLASSES = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot")
WHOLE_SET = {"samples": 70_000, "classes": dict.fromkeys(CLASSES, 7000), "split": {"train": 60_000, "test": 10_000}}
# Of the decompressed bytes, since mirrors recompress the files.
SHA256 = {
    "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}


def files(folder: str) -> list[Path]:
    """The four files in `folder`, compressed or not."""
    found = []
    for name in SHA256:
        options = [path for path in (Path(folder, f"{name}.gz"), Path(folder, name)) if path.is_file()]
        if not options:
            raise InputError(f"{folder} has no {name}.gz")
        found.append(options[0])
    return found


def download(name: str, url: str = URL) -> bytes:
    """The compressed file `name`, checked."""
    with blame(f"{url}/{name}.gz"), urlopen(f"{url}/{name}.gz", timeout=60) as response:
        packed = response.read()
        if hashlib.sha256(gzip.decompress(packed)).hexdigest() != SHA256[name]:
            raise InputError("the checksum is wrong")
    return packed


def read_idx(path: Path) -> np.ndarray:
    with blame(str(path)):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if content[:3] != b"\0\0\x08":
            raise InputError("this is not an IDX file of bytes")
        shape = np.frombuffer(content, ">u4", content[3], 4)
        return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def prepare(folder: str) -> dict[str, Any]:
    """The arrays of the data artifact. A test image's id is its index in the test file."""
    train_images, train_labels, test_images, test_labels = map(read_idx, files(folder))
    if (len(train_images), len(test_images)) != (len(train_labels), len(test_labels)):
        raise InputError(f"{folder}: the counts of images and labels differ")
    test = np.arange(len(test_labels) + len(train_labels)) < len(test_labels)
    return {
        "ids": np.array([str(index) for index in range(len(test))]),
        "labels": np.concatenate([test_labels, train_labels]).astype(np.int64),
        "classes": np.array(CLASSES),
        "train": ~test,
        "test": test,
        "pixels": np.concatenate([test_images, train_images]),
    }
