"""A text's features: its words, its sentences, or the sources of an answer."""

import copy
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.features.space import FeatureSpace, Group
from seann.modalities.text import coding
from seann.modalities.text.coding import FIRST, INSIDE, Text
from seann.models.answering import Asked


class Words(FeatureSpace):
    """The model takes a list of strings. A removed feature is deleted, or becomes `mask`."""

    is_coded = small_rows = True
    chunk, most_rows = 8, 64

    def __init__(self, count: int, mask: str | None = None) -> None:
        self.shape, self.mask = (count,), mask

    def texts(self, inputs: Tensor) -> list[Text]:
        return [coding.decode(row)[0] for row in inputs.cpu().numpy()]

    def groups(self, inputs: Tensor) -> Iterator[Group]:
        counts = _has(inputs, FIRST).sum(1)
        for count in counts.unique().tolist():
            own = copy.copy(self)
            own.shape = (count,)
            yield Group((counts == count).nonzero()[:, 0], own)

    def names(self, inputs: Tensor) -> list[list[str]]:
        return [text.features for text in self.texts(inputs)]

    def seeds(self, inputs: Tensor, seed: int) -> list[int]:
        """Without the padding, which depends on the other texts."""
        return [seed << 32 | zlib.crc32(row[row != 0].astype("f4").tobytes()) for row in inputs.cpu().numpy()]

    def decode(self, inputs: Tensor) -> Any:
        return [coding.without(*coding.decode(row), self.mask) for row in inputs.detach().cpu().numpy()]

    def remove(self, inputs: Tensor, gone: Tensor, fills: Tensor | None = None) -> Tensor:
        owner = (_has(inputs, FIRST).cumsum(1) - 1).clamp(min=0).expand(*gone.shape[:-1], -1)
        return inputs.where(~(gone.gather(-1, owner) & _has(inputs, INSIDE)), -inputs.abs()).flatten(0, -2)

    def masks(self, given: Tensor) -> Tensor:
        """(N, n): the features that are marked as a rationale."""
        if given.shape[1:] != self.shape:
            raise InputError(
                f"masks have shape {tuple(given.shape)}; expected one for each feature, {(len(given), self.n)}"
            )
        return given > 0


class Sources(Words):
    """A text's further parts are a question and its answer."""

    most_rows = 1  # so that no row is padded, and none depends on another
    is_costly = True

    def decode(self, inputs: Tensor) -> list[Asked]:
        decoded = map(coding.decode, inputs.detach().cpu().numpy())
        return [Asked(coding.without(text, kept), text.text, *text.further) for text, kept in decoded]


def _has(inputs: Tensor, flag: int) -> Tensor:
    return inputs.abs().long() & flag > 0


def features_of(layout: Mapping[str, Any], device: torch.device) -> Words:
    kind = Sources if layout["are_sources"] else Words
    return kind(int(layout["grid"][0]), str(layout["mask"]) or None)
