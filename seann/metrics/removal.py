"""Metrics that remove or restore features, best first."""

from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from seann.basics.seeds import generator
from seann.config.limits import Steps
from seann.config.schema import Share
from seann.features.grid import Grid
from seann.features.space import Fill
from seann.metrics.base import BuiltIn
from seann.metrics.batch import Explained
from seann.models.predictor import pick
lazy from seann.metrics.imputation import impute


def _counts(explained: Explained, steps: int) -> list[int]:
    """How many features are gone at each point of a curve, from none to all."""
    n = explained.batch.features.n
    steps = min(steps, n)
    return [round(n * step / steps) for step in range(steps + 1)]


def _area(explained: Explained, curve: Tensor, counts: list[int]) -> Tensor:
    explained.curve = curve
    return torch.trapezoid(curve, curve.new_tensor(counts) / counts[-1])


def _response_area(explained: Explained, steps: int, fill: Fill, keep: bool) -> Tensor:
    counts = _counts(explained, steps)
    return _area(explained, explained.batch.response(explained.logits(counts, fill, keep)), counts)


def _drop(explained: Explained, share: float, fill: Fill, keep: bool) -> Tensor:
    batch = explained.batch
    logits = explained.logits([max(1, round(share * batch.features.n))], fill, keep)
    return (batch.response(batch.clean[:, None]) - batch.response(logits))[:, 0]


class Deletion(BuiltIn):
    def get_deletion(self, _: Tensor, explained: Explained, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        return _response_area(explained, steps, fill, keep=False)


class Insertion(BuiltIn):
    def get_insertion(self, _: Tensor, explained: Explained, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        return _response_area(explained, steps, fill, keep=True)


class Comprehensiveness(BuiltIn):
    def get_comprehensiveness(
        self, _: Tensor, explained: Explained, share: Share = 0.3, fill: Fill = "baseline"
    ) -> Tensor:
        return _drop(explained, share, fill, keep=False)


class Sufficiency(BuiltIn):
    def get_sufficiency(self, _: Tensor, explained: Explained, share: Share = 0.3, fill: Fill = "baseline") -> Tensor:
        return _drop(explained, share, fill, keep=True)


class AucTp(BuiltIn):
    needs = ("classes",)

    def get_auc_tp(self, _: Tensor, explained: Explained, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        batch, counts = explained.batch, _counts(explained, steps)
        model, answers = batch.model, batch.model.own_answers(batch.inputs)
        if answers is None:
            logits = explained.logits(counts, fill, keep=False)
            agrees, defined = model.answers(logits) == model.answers(batch.clean)[:, None], logits.isfinite().all(2)
        else:
            removals = (batch.features.remove(batch.inputs, explained.ranks < k, batch.fill(fill)) for k in counts)
            changed: Any = [model.own_answers(inputs) for inputs in removals]
            by_draw = torch.stack(changed, 1).unflatten(0, (len(answers), -1))
            agrees, defined = (by_draw == answers[:, None, None]).double().mean(1), torch.tensor(True)
        agrees = pick(agrees, batch.labels) if model.task == "multilabel" else agrees
        return _area(explained, agrees.double().where(defined, torch.nan), counts)


class Monotonicity(BuiltIn):
    def get_monotonicity(self, _: Tensor, explained: Explained, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        counts = _counts(explained, steps)
        curve = explained.batch.response(explained.logits(counts, fill, keep=True))
        sizes = curve.new_tensor(counts).diff()
        gains = curve.diff() * sizes.mean() / sizes  # steps differ by a feature where `steps` doesn't divide n
        return (gains.diff() <= 1e-6).double().mean(1).where(curve.isfinite().all(1), torch.nan)


class Road(BuiltIn):
    needs = ("images",)

    def get_road(self, _: Tensor, explained: Explained, steps: Steps = 20, noise: NonNegativeFloat = 0.01) -> Tensor:
        batch, counts = explained.batch, _counts(explained, steps)
        places = batch.features.as_a(Grid).spread(explained.ranks)[:, 0].cpu().numpy()
        logits = []
        for image, place, seed in zip(batch.inputs.cpu().double().numpy(), places, batch.seeds, strict=True):
            jitter = noise * generator(seed, "road").standard_normal(image.shape)
            filled = np.stack([impute(image, place < count) + jitter * (place < count) for count in counts[1:]])
            logits.append(batch.logits(torch.from_numpy(filled).to(batch.inputs)))
        return _area(explained, batch.response(torch.cat([batch.clean[:, None], torch.stack(logits)], 1)), counts)
