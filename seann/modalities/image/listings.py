"""Which pictures an image data set holds, with their labels, masks, boxes and splits. No picture is opened here."""

from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.modalities.image import ImageData, folders
from seann.modalities.image.folders import Box, Item
from seann.reading.survey import Survey
lazy from seann.modalities.image import sample_list


def root_of(data: ImageData) -> Path:
    path = Path(str(data.path))
    return path.parent if path.is_file() else path


def listing(data: ImageData, survey: Survey | None = None) -> list[Item]:
    """The items of the chosen classes, sorted by path. `survey` is told what was left out."""
    path, survey = Path(str(data.path)), survey or Survey()
    with blame(f"data.path ({path})"):
        if not path.exists():
            raise InputError("no such file or folder")
        if data.kind != "images":
            items = list({"cub": _cub, "tiny_imagenet": _tiny_imagenet}[data.kind](path))
        elif path.is_file():
            items = sample_list.read(data, survey)
        elif data.target_col:
            raise InputError("`target_col` names a column of a list of pictures, and this is a folder")
        else:
            items = folders.read(path, data.splits, survey)
        if not items:
            raise InputError("found no pictures")
    items = [item._replace(label=item.label and normalize("NFC", item.label)) for item in items]  # macOS splits accents
    if data.classes is not None:
        present = sorted({item.label for item in items if item.label})
        wanted = {_class_named(normalize("NFC", name), present) for name in data.classes}
        survey.leave_out("not among `data.classes`", sum(item.label not in wanted for item in items))
        items = [item for item in items if item.label in wanted]
    if data.task == "regression":
        items = [item._replace(label=None) for item in items]  # folders' names are no numbers
    return sorted(items, key=lambda item: item.path)


def _class_named(name: str, present: list[str]) -> str:
    """A class by its name or, as in CUB's `017.Cardinal`, by its number or the rest of its name."""
    for label in sorted(present, key=lambda label: label != name):
        number, _, rest = label.partition(".")
        if name.casefold() in (label.casefold(), rest.casefold()) or (rest and name.lstrip("0") == number.lstrip("0")):
            return label
    raise InputError(f"data.classes: no class {name!r}; {hint(name, present[:200])}")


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
