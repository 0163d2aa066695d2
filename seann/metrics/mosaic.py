"""A test with a known answer: in a mosaic of four classes, the evidence for one lies on its own tile.

After Arias-Duart et al. (2022) and Böhle et al. (2021).
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from seann.basics.errors import InputError
from seann.basics.seeds import generator
from seann.metrics.base import BuiltIn
from seann.metrics.batch import Batch, Explained, MapsByName
from seann.metrics.localisation import mask_auc, relevance_mass

_POOL = 32  # pictures that the other tiles are drawn from
_LEAST_GAIN = 2  # how many times as likely the target must be with its tile as with another in that place


class _Mosaics(NamedTuple):
    batch: Batch  # with the sample's own tile as its mask
    maps: MapsByName
    is_known: Tensor  # (N,): the model does find the target on that tile


class Mosaic(BuiltIn):
    needs = ("images", "classes")
    _pool: tuple[Tensor, Tensor] | None = None  # pictures, and their logits

    def get_mosaic(self, _: Tensor, explained: Explained, by: Literal["mass", "rank"] = "mass") -> Tensor:
        mosaics = explained.batch.once("mosaics", lambda: self._mosaics(explained.batch))
        maps = mosaics.maps(explained.name)
        if maps is None:
            return explained.maps.new_full((len(explained.maps),), torch.nan)
        score = relevance_mass if by == "mass" else mask_auc
        return score(Explained(mosaics.batch, explained.name, maps)).where(mosaics.is_known, torch.nan)

    def _mosaics(self, batch: Batch) -> _Mosaics:
        if self._pool is None:
            if self.context.background is None:
                raise InputError("needs pictures of other classes; give some as `background`")
            pictures = batch.model.place(self.context.background(_POOL))
            self._pool = pictures, batch.logits(pictures)
        pictures, logits = self._pool
        tiled, without, masks, has_others = [], [], [], []
        for picture, label, seed in zip(batch.inputs, batch.labels, batch.seeds, strict=True):
            answers, stream = batch.model.answers(logits), generator(seed, "mosaic")
            is_other = answers != label if answers.ndim == 1 else ~answers[:, label]
            has_others.append(is_other.any())
            candidates = is_other.nonzero()[:, 0] if is_other.any() else torch.arange(len(pictures))
            others = list(pictures[stream.choice(candidates.cpu().numpy(), 4, replace=len(candidates) < 4)])
            place = int(stream.integers(4))
            without.append(_tiled(others))
            tiled.append(_tiled([*others[:place], picture, *others[place + 1 :]]))
            masks.append(_tiled([torch.full_like(picture[:1], tile == place) for tile in range(4)])[0] > 0.5)
        whole = replace(batch, inputs=torch.stack(tiled), masks=torch.stack(masks), memory={})
        with_tile, with_another = (
            batch.model.log_odds(batch.logits(torch.stack(own)), batch.labels) for own in (tiled, without)
        )
        is_known = torch.stack(has_others) & ((with_tile - with_another).exp() >= _LEAST_GAIN)
        return _Mosaics(whole, batch.explain_again(batch.model, whole.inputs, batch.labels), is_known)


def _tiled(pictures: list[Tensor]) -> Tensor:
    """Four (C, H, W), two by two, at the size of one."""
    whole = torch.cat([torch.cat(pictures[:2], 2), torch.cat(pictures[2:], 2)], 1)
    return interpolate(whole[None], pictures[0].shape[1:], mode="area")[0]
