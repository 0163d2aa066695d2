"""Seeded, stratified splits that keep copies together."""

import hashlib
from collections.abc import Sequence

import numpy as np

from seann.errors import InputError

ALIKE = 0.95  # correlation of two 32 x 32 grey thumbnails from which they count as one picture


def number_classes(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct names, sorted (as numbers if all are), and each sample's index into them."""
    numeric = all(name.isdecimal() for name in names)
    classes = sorted(set(names), key=(lambda name: (int(name), name)) if numeric else None)
    index = {name: place for place, name in enumerate(classes)}
    return np.array(classes, str), np.array([index[name] for name in names], np.int64)


def split(labels: np.ndarray, groups: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Which samples are held out: at most `share` of each class, rounded up, in whole groups."""
    if share == 1:
        return np.ones(len(labels), bool)
    _, first, member, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    room = np.minimum(np.ceil(share * counts - 1e-9), counts - 1)
    held = np.zeros(len(first), bool)
    for group in np.random.default_rng(seed).permutation(len(first)):
        if sizes[group] <= room[labels[first[group]]]:
            held[group] = True
            room[labels[first[group]]] -= sizes[group]
    if not held.any():
        raise InputError("too few distinct samples to hold any out")
    return held[member]


def twins(thumbnails: np.ndarray) -> np.ndarray:
    """Thumbnails (N, pixels) -> a group number for each, shared by copies and near-copies."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, first, member = np.unique(thumbnails, axis=0, return_index=True, return_inverse=True)
    unit = thumbnails[first].astype(np.float32)
    unit -= unit.mean(1, keepdims=True)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-6
    blocks = range(0, len(unit), 256)
    pairs = np.concatenate([np.argwhere(unit[at : at + 256] @ unit[at:].T > ALIKE) + at for at in blocks])
    graph = coo_array((np.ones(len(pairs)), pairs.T), (len(unit), len(unit)))
    return connected_components(graph, directed=False)[1][member]


def queue(ids: Sequence[str], seed: int) -> np.ndarray:
    """The order in which held-out samples are explained: random, so that any first few are a fair sample."""
    return np.argsort([hashlib.sha256(f"{seed} {sample}".encode()).hexdigest() for sample in ids])
