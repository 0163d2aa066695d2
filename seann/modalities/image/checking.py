"""Check every picture of an image data set, and split it."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from seann.basics.errors import InputError, blame, refuse_all
from seann.modalities.image import ImageData, copies
from seann.modalities.image.copies import Thumbnail
from seann.modalities.image.folders import Item
from seann.modalities.image.listings import listing, root_of
from seann.modalities.image.pictures import read_mask, read_picture
from seann.reading import spellings
from seann.reading.splits import number_classes, split, strata
from seann.reading.survey import Survey, some


def prepare(data: ImageData, share: float, seed: int, survey: Survey | None = None) -> dict[str, Any]:
    """The arrays of the data artifact. `share` is held out, unless the data brings its own split."""
    survey = survey or Survey()
    items = listing(data, survey)
    with blame(str(data.path)):
        classes, labels = _targets(items, data, survey)
    thumbnails, bits = _decode_all(items, root_of(data), data.bits, survey)
    with blame(str(data.path)):
        train, test = _split(items, thumbnails, labels, share, seed, survey)
    return {
        "ids": np.array([item.path for item in items]),
        "labels": labels,
        "classes": classes,
        "train": train,
        "test": test,
        "bits": bits,
        "masks": np.array([item.mask or "" for item in items]),
        "boxes": np.array([item.box or (np.nan,) * 4 for item in items]),
    }


def _targets(items: list[Item], data: ImageData, survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The names of the classes, labels or numbers, and each picture's."""
    if items[0].values is not None:
        values: np.ndarray = np.array([item.values for item in items])
        several = values.shape[1] > 1 or data.task == "multilabel"
        return (np.ravel(data.target_col or ""), values) if several else (np.array([], str), values[:, 0])
    if items[0].label is None:
        return np.array([], str), np.full(len(items), -1)
    labels = [str(item.label) for item in items]
    if data.classes is None:
        names = spellings.merged(Counter(labels), "classes", survey, "list every class in `classes`")
        labels = [names[label] for label in labels]
    return number_classes(labels)


def _decode_all(items: list[Item], root: Path, bits: int | None, survey: Survey) -> tuple[list[Thumbnail], int]:
    """Whole, so that every broken file is named here. Also the bits that the 16-bit pictures use, taken together."""
    thumbnails, faults, used, animated = [], [], [], []
    for item in tqdm(items, "checking pictures", disable=None, leave=False):
        try:
            picture = read_picture(root / item.path, bits)
            if item.mask:
                read_mask(root / item.mask, root / item.path, picture.size)
        except InputError as error:
            faults.append(str(error))
            continue
        thumbnails.append(Thumbnail.of(picture))
        used += [picture.info["bits"]] if "bits" in picture.info else []
        animated += [item.path] * picture.info["animated"]
    refuse_all(faults)
    if animated:
        survey.notes.append(f"took the first frame of {some(animated)}")
    if used and bits is None:
        survey.notes.append(f"{len(used):,} 16-bit picture(s) use {max(used)} bits; for another white, set `bits`")
    return thumbnails, max(used, default=16)


def _split(
    items: list[Item], thumbnails: list[Thumbnail], labels: np.ndarray, share: float, seed: int, survey: Survey
) -> tuple[np.ndarray, np.ndarray]:
    """Which pictures are trained on, and which are held out."""
    given = items[0].test is not None
    test = np.array([item.test for item in items]) if given else np.full(len(items), share == 1)
    survey.is_split_by_seed = not (given or test.all())
    if test.all():
        return ~test, test
    groups = copies.find(thumbnails, labels)
    if not given:
        test = split(strata(labels), groups.alike, share, seed)
        if grouped := int((np.bincount(groups.alike)[groups.alike] > 1).sum()):
            survey.notes.append(f"{grouped:,} pictures are copies or look-alikes; each such group is on one side")
        return ~test, test
    copied, alike = (~test & np.isin(numbers, numbers[test]) for numbers in groups)
    survey.leave_out("a copy of a held-out picture", copied.sum())
    if kept := [item.path for item, doubtful in zip(items, alike & ~copied, strict=True) if doubtful]:
        survey.notes.append(
            f"kept {len(kept):,} training picture(s) that only look like held-out ones: {some(kept, 3)}"
        )
    return ~test & ~copied, test
