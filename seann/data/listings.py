"""Which pictures an image data set holds, with their labels, masks, boxes and splits. No picture is opened here."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seann.config import ImageData
from seann.errors import InputError, blame
from seann.plugins import hint

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"}
_UNREADABLE = {".heic", ".heif", ".dcm"}
HELD_OUT = {
    **dict.fromkeys(("train", "training"), False),
    **dict.fromkeys(("test", "testing", "val", "valid", "validation"), True),
}
Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels


class Item(NamedTuple):
    path: str  # relative to the root, and the sample's id
    label: str | None = None
    mask: str | None = None
    box: Box | None = None
    test: bool | None = None
    values: tuple[float, ...] | None = None  # in place of a label: which of several apply, or a regression's numbers


def root_of(data: ImageData) -> Path:
    path = Path(data.path)
    return path.parent if path.is_file() else path


def listing(data: ImageData) -> list[Item]:
    """The items of the chosen classes, sorted by path."""
    path = Path(data.path)
    with blame(f"data.path ({path})"):
        if not path.exists():
            raise InputError("no such file or folder")
        if path.is_file() and data.kind == "images":
            from seann.data.sample_list import read  # pandas loads only for a list

            items = [Item(*fields) for fields in read(path, HELD_OUT, data)]
        else:
            items = list({"images": _folder, "cub": _cub, "tiny_imagenet": _tiny_imagenet}[data.kind](path))
        if not path.is_file() and data.target_col:
            raise InputError("`target_col` names a column of a list of pictures, and this is a folder")
        if data.task == "regression":
            items = [item._replace(label=None) for item in items]  # folders' names are no numbers
        if not items:
            raise InputError("found no pictures")
    if data.classes is not None:
        present = sorted({item.label for item in items if item.label})
        wanted = {_class_named(name, present) for name in data.classes}
        items = [item for item in items if item.label in wanted]
    return sorted(items, key=lambda item: item.path)


def _class_named(name: str, present: list[str]) -> str:
    """A class by its name or, as in CUB's `017.Cardinal`, by its number or the rest of its name."""
    for label in sorted(present, key=lambda label: label != name):
        number, _, rest = label.partition(".")
        if name.casefold() in (label.casefold(), rest.casefold()) or (rest and name.lstrip("0") == number.lstrip("0")):
            return label
    raise InputError(f"data.classes: no class {name!r}; {hint(name, present[:200])}")


def _pictures(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX", "@eaDir"))]
        for path in (Path(folder, name).relative_to(root) for name in names if not name.startswith(".")):
            if path.suffix.lower() in _UNREADABLE:
                raise InputError(f"{path} is in a format that we can't read; convert it to PNG or JPEG")
            if path.suffix.lower() in SUFFIXES:
                yield path


def _folder(root: Path) -> Iterator[Item]:
    paths = list(_pictures(root))
    tops = {path.parts[0].lower() if len(path.parts) > 1 else None for path in paths}
    if {"images", "masks"} <= tops:
        raise InputError("`images` and `masks` look like no classes; pair them in a CSV with the columns path and mask")
    depth = int(len(tops) > 1 and tops <= HELD_OUT.keys())
    classes = [path.parts[depth] if len(path.parts) > depth + 1 else None for path in paths]
    if None in classes and len(set(classes)) > 1:
        raise InputError(f"{paths[classes.index(None)]} lies beside the class folders; move it into one, or away")
    labelled = len(set(classes)) > 1
    for path, label in zip(paths, classes, strict=True):
        yield Item(
            path.as_posix(), label if labelled else None, test=HELD_OUT[path.parts[0].lower()] if depth else None
        )


def _by_first_word(path: Path) -> dict[str, str]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return {words[0]: words[1].strip() for line in lines if len(words := line.split(None, 1)) == 2}


def _cub(root: Path) -> Iterator[Item]:
    names = ("images", "classes", "image_class_labels", "bounding_boxes", "train_test_split")
    paths, classes, labels, boxes, training = (_by_first_word(root / f"{name}.txt") for name in names)
    for image, path in paths.items():
        x, y, width, height = map(float, boxes[image].split())
        yield Item(
            f"images/{path}", classes[labels[image]], None, (x, y, x + width, y + height), training[image] == "0"
        )


def _tiny_imagenet(root: Path) -> Iterator[Item]:
    def box(words: list[str]) -> Box:
        left, top, right, bottom = map(float, words)
        return left, top, right + 1, bottom + 1  # the file's ends are inclusive

    labels = (root / "wnids.txt").read_text(encoding="utf-8-sig").split()
    present = {label for label in labels if (root / "train" / label).is_dir()}
    for label in present:
        for name, rest in _by_first_word(root / "train" / label / f"{label}_boxes.txt").items():
            yield Item(f"train/{label}/images/{name}", label, None, box(rest.split()), False)
    for name, rest in _by_first_word(root / "val" / "val_annotations.txt").items():
        label, *corners = rest.split()
        if label in present:
            yield Item(f"val/images/{name}", label, None, box(corners), True)
