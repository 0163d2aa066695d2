"""Metrics that remove or restore features, best first."""

from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from seann.limits import Steps
from seann.metrics.base import BuiltIn
from seann.metrics.trial import Fill, Subject
from seann.models.predictor import pick
from seann.schema import Share
from seann.seeds import generator


def _counts(subject: Subject, steps: int) -> list[int]:
    """How many features are gone at each point of a curve, from none to all."""
    n = subject.trial.features.n
    steps = min(steps, n)
    return [round(n * step / steps) for step in range(steps + 1)]


def _area(subject: Subject, curve: Tensor, counts: list[int]) -> Tensor:
    subject.curve = curve
    return torch.trapezoid(curve, curve.new_tensor(counts) / counts[-1])


def _response_area(subject: Subject, steps: int, fill: Fill, keep: bool) -> Tensor:
    counts = _counts(subject, steps)
    return _area(subject, subject.trial.response(subject.logits(counts, fill, keep)), counts)


def _drop(subject: Subject, share: float, fill: Fill, keep: bool) -> Tensor:
    trial = subject.trial
    logits = subject.logits([max(1, round(share * trial.features.n))], fill, keep)
    return (trial.response(trial.clean[:, None]) - trial.response(logits))[:, 0]


class Deletion(BuiltIn):
    def get_deletion(self, _: Tensor, subject: Subject, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        return _response_area(subject, steps, fill, keep=False)


class Insertion(BuiltIn):
    def get_insertion(self, _: Tensor, subject: Subject, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        return _response_area(subject, steps, fill, keep=True)


class Comprehensiveness(BuiltIn):
    def get_comprehensiveness(self, _: Tensor, subject: Subject, share: Share = 0.3, fill: Fill = "baseline") -> Tensor:
        return _drop(subject, share, fill, keep=False)


class Sufficiency(BuiltIn):
    def get_sufficiency(self, _: Tensor, subject: Subject, share: Share = 0.3, fill: Fill = "baseline") -> Tensor:
        return _drop(subject, share, fill, keep=True)


class AucTp(BuiltIn):
    needs = ("classes",)

    def get_auc_tp(self, _: Tensor, subject: Subject, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        trial, counts = subject.trial, _counts(subject, steps)
        model, answers = trial.model, trial.model.own_answers(trial.inputs)
        if answers is None:
            logits = subject.logits(counts, fill, keep=False)
            agrees, defined = model.answers(logits) == model.answers(trial.clean)[:, None], logits.isfinite().all(2)
        else:
            gone = (trial.features.spread(subject.ranks < count) for count in counts)
            changed: Any = [model.own_answers(trial.fill(fill).where(part, trial.inputs)) for part in gone]
            agrees, defined = torch.stack(changed, 1) == answers[:, None], answers.new_ones((), dtype=torch.bool)
        agrees = pick(agrees, trial.labels) if model.task == "multilabel" else agrees
        return _area(subject, agrees.double().where(defined, torch.nan), counts)


class Monotonicity(BuiltIn):
    def get_monotonicity(self, _: Tensor, subject: Subject, steps: Steps = 20, fill: Fill = "baseline") -> Tensor:
        counts = _counts(subject, steps)
        curve = subject.trial.response(subject.logits(counts, fill, keep=True))
        sizes = curve.new_tensor(counts).diff()
        gains = curve.diff() * sizes.mean() / sizes  # steps differ by a feature where `steps` doesn't divide n
        return (gains.diff() <= 1e-6).double().mean(1).where(curve.isfinite().all(1), torch.nan)


class Road(BuiltIn):
    needs = ("images",)

    def get_road(self, _: Tensor, subject: Subject, steps: Steps = 20, noise: NonNegativeFloat = 0.01) -> Tensor:
        from seann.metrics.imputation import impute  # SciPy and numba load only where they are used

        trial, counts = subject.trial, _counts(subject, steps)
        places = trial.features.spread(subject.ranks)[:, 0].cpu().numpy()
        logits = []
        for image, place, seed in zip(trial.inputs.cpu().double().numpy(), places, trial.seeds, strict=True):
            jitter = noise * generator(seed, "road").standard_normal(image.shape)
            filled = np.stack([impute(image, place < count) + jitter * (place < count) for count in counts[1:]])
            logits.append(trial.logits(torch.from_numpy(filled).to(trial.inputs)))
        return _area(subject, trial.response(torch.cat([trial.clean[:, None], torch.stack(logits)], 1)), counts)
