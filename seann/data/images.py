"""Check every picture of an image data set, and split it."""

from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from seann.config import ImageData
from seann.data.listings import listing, root_of
from seann.data.pictures import read_mask, read_picture
from seann.data.splits import number_classes, split, twins
from seann.errors import blame


def prepare(data: ImageData, share: float, seed: int) -> dict[str, Any]:
    """The arrays of the data artifact. `share` is held out, unless the data brings its own split."""
    items, root = listing(data), root_of(data)
    thumbnails = np.empty((len(items), 32 * 32), np.uint8)
    for thumbnail, item in zip(thumbnails, tqdm(items, "checking pictures"), strict=True):
        picture = read_picture(root / item.path)  # decoded whole, so that a truncated file stops the run here
        thumbnail[:] = np.asarray(picture.convert("L").resize((32, 32), Image.Resampling.BOX)).ravel()
        if item.mask:
            read_mask(root / item.mask, root / item.path, picture.size)
    classes, labels = np.array([], str), np.full(len(items), -1)
    if items[0].label is not None:
        classes, labels = number_classes([str(item.label) for item in items])
    strata = labels
    if items[0].values is not None:
        values: np.ndarray = np.array([item.values for item in items])
        several = values.shape[1] > 1 or data.task == "multilabel"
        classes, labels = (np.ravel(data.target_col or ""), values) if several else (classes, values[:, 0])
    groups = twins(thumbnails)
    with blame(data.path):
        test = split(strata, groups, share, seed) if items[0].test is None else np.array([item.test for item in items])
    return {
        "ids": np.array([item.path for item in items]),
        "labels": labels,
        "classes": classes,
        "train": ~np.isin(groups, groups[test]),  # a given split may have a held-out picture's twin on the other side
        "test": test,
        "masks": np.array([item.mask or "" for item in items]),
        "boxes": np.array([item.box or (np.nan,) * 4 for item in items]),
    }
