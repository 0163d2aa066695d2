"""Find copies of a picture, also where they are rescaled, recompressed, brightened or mirrored."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from seann.basics.batching import spans

SIDE = 32
# Correlations of grey thumbnails. Two pairs of trousers can reach 0.99, but not in their fine detail too.
_COPY, _COPY_IN_DETAIL = 0.99, 0.95
_ALIKE = 0.95  # as a slightly cropped copy is, at half the size
_CROWD = 8  # a picture that is alike to more than these is only typical
_NEAREST = 16  # candidates for each picture
_TINT = 24  # the most that a copy's colours differ, of 255


class Thumbnail(NamedTuple):
    grey: np.ndarray  # (SIDE, SIDE) bytes
    tint: np.ndarray  # (4, 4, 2) bytes: its colours without their brightness

    @classmethod
    def of(cls, picture: Image.Image) -> Thumbnail:
        small = picture.resize((SIDE, SIDE), Image.Resampling.BOX).convert("YCbCr")
        return cls(np.asarray(small)[..., 0], np.asarray(small.resize((4, 4), Image.Resampling.BOX))[..., 1:])


class Groups(NamedTuple):
    """A number for each picture."""

    copies: np.ndarray  # shared by true copies
    alike: np.ndarray  # shared also by a few pictures that are much like each other and like no other


def find(thumbnails: list[Thumbnail], labels: np.ndarray) -> Groups:
    """A mirror image is a copy only under the same label, since left and right may be the classes."""
    grey, tint = (np.stack(part) for part in zip(*thumbnails, strict=True))
    whole = np.hstack([grey.reshape(len(grey), -1), tint.reshape(len(grey), -1)])
    _, first, member = np.unique(whole.view(f"V{whole.shape[1]}").ravel(), return_index=True, return_inverse=True)
    grey, tint, labels = grey[first], tint[first].astype(np.int16), labels[first].reshape(len(first), -1)
    pairs, mirrored = _candidates(grey)
    own, other = pairs.T
    other_tint = np.where(mirrored[:, None, None, None], tint[other, :, ::-1], tint[other])
    has_same_tint = np.abs(tint[own] - other_tint).max((1, 2, 3)) <= _TINT
    has_other_label = (labels[own] != labels[other]).any(1)
    fits = has_same_tint & ~(mirrored & has_other_label)
    crowded = np.bincount(own, minlength=len(grey)) > _CROWD
    pairs, mirrored = pairs[fits], mirrored[fits]
    is_copy = np.empty(len(pairs), bool)
    for part in spans(len(pairs), 4096):
        is_copy[part] = _are_copies(grey, pairs[part], mirrored[part])
    copies = _components(pairs[is_copy], len(grey))
    alike = _components(pairs[is_copy | ~crowded[pairs].any(1)], len(grey))
    chained = np.bincount(alike)[alike] > _CROWD  # likeness that has run from one picture to the next
    return Groups(copies[member], np.where(chained, len(grey) + copies, alike)[member])


def _unit(pictures: np.ndarray) -> np.ndarray:
    centred = pictures - pictures.mean((1, 2), keepdims=True)
    return centred / (np.linalg.norm(centred, axis=(1, 2), keepdims=True) + 1e-3)


def _candidates(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs (P, 2) that are alike, each both ways round, and whether they are more so mirrored."""
    coarse = _unit(grey.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean((2, 4), dtype=np.float32))
    left, right = coarse[..., : SIDE // 4], coarse[..., : SIDE // 4 - 1 : -1]
    # A mirror keeps the even part and negates the odd one, so one product gives both correlations.
    even, odd = ((left + sign * right).reshape(len(grey), -1) / np.float32(2**0.5) for sign in (1, -1))
    found = [np.empty((0, 3), int)]
    for start in range(0, len(grey), 256):
        odds = odd[start : start + 256] @ odd.T
        best = even[start : start + 256] @ even.T + np.abs(odds)
        np.fill_diagonal(best[:, start:], 0)
        for row in np.flatnonzero(best.max(1) > _ALIKE):
            alike = np.flatnonzero(best[row] > _ALIKE)
            nearest = alike[np.argsort(-best[row, alike], kind="stable")[:_NEAREST]]
            found.append(np.stack([np.full(len(nearest), start + row), nearest, odds[row, nearest] < 0], 1))
    table = np.concatenate(found)
    return table[:, :2], table[:, 2] > 0


def _are_copies(grey: np.ndarray, pairs: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    own, other = grey[pairs.T].astype(np.float32)
    other[mirrored] = other[mirrored, :, ::-1]
    found = (_unit(own) * _unit(other)).sum((1, 2)) > _COPY
    details = [_unit(side[found] - gaussian_filter(side[found], (0, 1, 1))) for side in (own, other)]
    found[found] = (details[0] * details[1]).sum((1, 2)) > _COPY_IN_DETAIL
    return found


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    return connected_components(coo_array((np.ones(len(pairs)), pairs.T), (count, count)), directed=False)[1]
