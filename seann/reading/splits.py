"""Seeded, stratified splits that keep copies together."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from seann.basics.errors import InputError

_TRAINING = {"train", "training", "trn", "trainval", "entrainement", "entrenamiento", "treino"}
_HELD_OUT = {"test", "testing", "tst", "val", "valid", "validation", "validate", "dev", "eval", "evaluation"}
_HELD_OUT |= {"holdout", "heldout", "hold", "held", "pred", "prediction", "predict"}
SplitSides = Mapping[str, str] | None  # a config's `splits`


def side_of(name: str, splits: SplitSides) -> bool | None:
    """Whether the split of this name is held out. None for a name that doesn't say."""
    if splits is not None:
        return splits[name] == "test" if name in splits else None
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    words |= {word.removesuffix("set").removesuffix("data") for word in words}
    return False if words & _TRAINING else True if words & _HELD_OUT else None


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
    room = np.minimum(np.ceil(share * counts - 1e-9), counts - 1).tolist()
    held, order = np.zeros(len(first), bool), np.random.default_rng(seed).permutation(len(first))
    for group, size, label in zip(order.tolist(), sizes[order].tolist(), labels[first[order]].tolist(), strict=True):
        if size <= room[label]:
            held[group] = True
            room[label] -= size
    if not held.any():
        raise InputError("too few distinct samples to hold any out")
    return held[member]


def strata(labels: np.ndarray) -> np.ndarray:
    """What a split keeps in proportion: the classes, where there are any."""
    return labels if labels.dtype.kind == "i" else np.zeros(len(labels), int)


def draw_of(sample: str, purpose: str) -> float:
    """In 0..1, from a sample's id alone."""
    return int(hashlib.sha256(f"{purpose} {sample}".encode()).hexdigest()[:12], 16) / 16**12


def queue(ids: Iterable[str], seed: int) -> np.ndarray:
    """The order in which held-out samples are explained: random, so that any first few are a fair sample."""
    return np.argsort([hashlib.sha256(f"{seed} {sample}".encode()).hexdigest() for sample in ids])
