"""What a run from nothing will cost, from a rehearsal on a few samples.

Methods run on a stand-in that costs next to nothing, which gives their rows and their own time. The model's time for a
row is measured apart. Only methods that need the real model, such as a user's plugins, get it.
"""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.spelling import spelled
from seann.config.sections import SklearnModel
from seann.explainers.methods import Method
from seann.features.space import FeatureSpace
from seann.metrics.batch import Batch, Explained
from seann.metrics.entries import Metric
from seann.modalities.reader import Dataset
from seann.models import estimators, training
from seann.models.outputs import Reading
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.models.wrapping import Function
from seann.pipeline import shards
from seann.pipeline.config import Config
from seann.pipeline.preflight_process import Answer

_JOB_SECONDS, _REPORT_SECONDS = 2.5, 10  # to start a job that calls the model; for the summary, figures and page
_TRAINING_ROW = 3  # gradient rows: training is unfused, and takes the weights' gradients too
_IN_LAYERS = ("LayerGradCam", "GuidedGradCam", "GuidedBackprop", "Deconvolution", "DeepLift", "LRP", "AttentionRollout")


class Cost(NamedTuple):
    rows: int  # to explain and score, without training
    seconds: float  # on one core, with training


class RowTimes(NamedTuple):
    forward: float
    gradient: float


def forecast(
    config: Config, data: Dataset, model: Predictor, features: FeatureSpace, count: int, checked: Answer
) -> Cost:
    """For `count` samples."""
    split = checked.read["split"]
    torch.set_num_threads(1)
    torch.manual_seed(config.seed)
    size = min(count, features.chunk // 4 if features.chunk > 8 else 1)
    inputs = model.place(torch.from_numpy(data.inputs(data.test[:size])))
    fitting = 0.0
    if isinstance(config.model, SklearnModel):
        model, fitting = _fitted_on_a_part(config, data, inputs)
    times = _row_times(model, inputs)
    masks = features.masks(torch.from_numpy(data.masks(data.test[:size]))) if data.has_masks else None
    rehearsed = _Rehearsal(config, model, inputs, features, times).total(masks)
    each = shards.seconds_a_sample(config, times.forward)
    sized = shards.count_for(count, each, checked.input_size, shards.Slots())
    jobs = 1 + (math.ceil(count / config.shard_size) if config.shard_size else sized)
    preparing = fitting + preparing_seconds(config, split, times)
    rows, explaining = rehearsed * count / size
    return Cost(round(rows), round(preparing + explaining + jobs * _JOB_SECONDS + _REPORT_SECONDS, 1))


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _fitted_on_a_part(config: Config, data: Dataset, inputs: Tensor) -> tuple[Predictor, float]:
    """An estimator from up to about 2,000 rows, and the seconds that all rows would take in proportion."""
    assert isinstance(config.model, SklearnModel)
    part = data.train[:: math.ceil(len(data.train) / 2000)]
    estimator = estimators.build_estimator(config.model, config.data.task, config.seed)
    seconds = _timed(lambda: estimators.fit(estimator, data.inputs(part), data.labels[part], config.data.task))
    model = Predictor.of(estimator, config.data.task, config.rows)
    model.accept(inputs)
    return model, seconds * len(data.train) / len(part)


def _row_times(model: Predictor, inputs: Tensor) -> RowTimes:
    batch, fast = inputs[torch.arange(model.budget(inputs)) % len(inputs)], model.fast(inputs)

    def seconds(gradient: bool) -> float:
        def one_pass() -> None:
            logits = fast(batch.clone().requires_grad_(gradient))
            if gradient:
                logits.sum().backward()

        return min(_timed(one_pass) for _ in range(2)) / len(batch)

    return RowTimes(seconds(False), seconds(model.findings.gradient_fault is None))


class _Rehearsal:
    """Runs each method and metric once on `inputs`. A cost is an array of rows and seconds."""

    def __init__(
        self, config: Config, model: Predictor, inputs: Tensor, features: FeatureSpace, times: RowTimes
    ) -> None:
        self.config, self.model, self.inputs, self.features, self.times = config, model, inputs, features, times
        self.context, self.stand_in = (
            Context(features, config.seed, background=lambda _: inputs),
            _stand_in(model, inputs),
        )
        self.labels, self.ids = torch.zeros(len(inputs), dtype=torch.long), [str(row) for row in range(len(inputs))]
        self.maps = torch.rand(len(inputs), features.n)  # for any method's, since only the cost matters
        self.times_explained = 1

    def total(self, masks: Tensor | None) -> np.ndarray:
        batch = Batch(self.stand_in, self.features, self.inputs, self.labels, self.ids, masks, 0, self._explain_again)
        explained = [Explained(batch, name, self.maps) for name in self.config.methods]
        explaining = np.sum([self._cost(partial(self._explain, name)) for name in self.config.methods], 0)
        scoring = np.sum([self._cost(partial(self._score, key, explained)) for key in self.config.metrics], 0)
        return self.times_explained * explaining + scoring

    def _explain(self, name: str) -> None:
        entry = self.config.methods[name]
        needs_model = ":" in entry.plugin or spelled(entry.plugin, _IN_LAYERS) in _IN_LAYERS
        method = Method(name, entry, self.model if needs_model else self.stand_in, self.context)
        method(self.inputs, self.labels, self.ids, [self.maps for _ in getattr(entry, "of", [])])

    def _explain_again(self, *_: object) -> Callable[[str], Tensor]:
        self.times_explained += 1
        return lambda _: self.maps

    def _score(self, key: str, explained: list[Explained]) -> None:
        metric = Metric(key, self.config.metrics[key], self.stand_in, self.context, {})
        for maps in explained:
            metric(maps)

    def _cost(self, work: Callable[[], None]) -> np.ndarray:
        spared, real = self.stand_in.meter, self.model.meter
        spared.rows = spared.gradient_rows = real.rows = 0
        try:
            seconds = _timed(work)
        except InputError:  # such as a plugin that needs the run's own samples, which then counts as free
            return np.zeros(2)
        seconds += (spared.rows - spared.gradient_rows) * self.times.forward
        seconds += spared.gradient_rows * self.times.gradient
        return np.array([spared.rows + real.rows, seconds])


def _stand_in(model: Predictor, inputs: Tensor) -> Predictor:
    """A linear model of the same task."""
    size, outputs = inputs[0].numel(), min(model.findings.outputs, 8)
    weights = torch.randn(size, outputs).to(inputs) / size**0.5
    findings = replace(model.findings, reading=Reading(model.task), outputs=outputs)
    return Predictor(Function(lambda rows: rows.flatten(1) @ weights), model.row_limit, findings)


def preparing_seconds(config: Config, split: dict[str, int], times: RowTimes) -> float:
    """To train the model and test it. An estimator's fit counts as one pass."""
    model = config.model
    if model.train == "none":
        return split["test"] * times.forward
    if isinstance(model, SklearnModel) or model.train == "head":
        return (split["train"] + split["test"]) * times.forward
    from_scratch = not (model.weights or getattr(model, "pretrained", False))
    rows = training.epochs_of(model, split["train"], from_scratch) * split["train"] * _TRAINING_ROW
    return rows * times.gradient + split["test"] * times.forward
