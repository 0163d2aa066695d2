"""The paper's photo sets that have a public address."""

import hashlib
import shutil
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

from seann.basics.errors import InputError, blame


class Archive(NamedTuple):
    url: str
    md5: str
    folder: str  # that it unpacks to
    classes: int
    train: int
    test: int

    @property
    def counts(self) -> dict[str, Any]:
        """What is known of the set before it is fetched, as `Survey.known`."""
        return {"samples": self.train + self.test, "classes": {}, "split": {"train": self.train, "test": self.test}}

    def fetch(self, folder: Path) -> Path:
        """Download, check and unpack it in `folder`. Returns the set's root."""
        packed = folder / self.url.rpartition("/")[2]
        with blame(self.url):
            with urlopen(self.url, timeout=60) as response, packed.open("wb") as file:
                shutil.copyfileobj(response, file)
            with packed.open("rb") as stored:
                if hashlib.file_digest(stored, "md5").hexdigest() != self.md5:
                    raise InputError("the checksum is wrong")
            shutil.unpack_archive(packed, folder)
        return folder / self.folder


ARCHIVES = {
    "cub": Archive(
        "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
        "97eceeb196236b17998738112f37df78",
        "CUB_200_2011",
        classes=200,
        train=5994,
        test=5794,
    ),
    "tiny_imagenet": Archive(
        "http://cs231n.stanford.edu/tiny-imagenet-200.zip",
        "90528d7ca1a48142e341f4ef8d21d0de",
        "tiny-imagenet-200",
        classes=200,
        train=100_000,
        test=10_000,
    ),
}
