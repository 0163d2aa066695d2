"""What a run from nothing will cost, from a rehearsal on a few samples.

Methods run on a stand-in that costs next to nothing, which gives their rows and their own time. The model's time for a
row is measured apart. Only methods that need the real model, such as a user's plugins, get it.
"""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import global_seed
from seann.basics.spelling import spelled
from seann.config.sections import SklearnModel
from seann.explainers import embedded
from seann.explainers.methods import Method, Source
from seann.features.space import FeatureSpace
from seann.metrics.batch import Batch, Explained
from seann.metrics.entries import Metric
from seann.modalities.reader import Dataset
from seann.models import estimators, precision, training
from seann.models.numerics import is_large
from seann.models.outputs import Reading
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.models.wrapping import Function
from seann.pipeline.config import Config
from seann.pipeline.costs import Cost, Costs, total
from seann.submodular.fitting import weights_in
from seann.submodular.settings import Settings

_GRADIENT_ROW = 2.2  # forward rows, where they take too long to time again
_SHORTENED_ROW = 0.8  # of a whole text, for one with features removed
_HALVED_ROW = 0.6  # of one in single precision
_WEIGHT_EPOCH_SECONDS = 3e-8  # of a DSF from a random start, which takes too long to rehearse
_TRAINING_ROW = 3  # gradient rows: training is unfused, and takes the weights' gradients too
_LENGTHS_SEEN = 200
_IN_LAYERS = ("LayerGradCam", "GuidedGradCam", "GuidedBackprop", "Deconvolution", "DeepLift", "LRP", "AttentionRollout")
_NEED_THE_MODEL = (*_IN_LAYERS, "TreeSHAP")


class RowTimes(NamedTuple):
    forward: float
    gradient: float


def forecast(config: Config, data: Dataset, model: Predictor, features: FeatureSpace, split: dict[str, int]) -> Costs:
    size = features.chunk // 4 if features.chunk > 8 else 1
    rows = np.resize(data.test if config.modality.has_equal_features else _by_typical_length(data, features), size)
    inputs, fitting, threads = model.place(torch.from_numpy(data.inputs(rows))), 0.0, torch.get_num_threads()
    masks = features.masks(torch.from_numpy(data.masks(rows))) if data.has_masks else None
    torch.set_num_threads(1)
    with global_seed(config.seed):
        if isinstance(config.model, SklearnModel):
            model, fitting = _fitted_on_a_part(config, data, features, inputs)
        times = _row_times(model, features, inputs)
        rehearsal = _Rehearsal(config, model, inputs, features, times)
        methods = {name: rehearsal.of_method(name) for name in config.methods}
        metrics = rehearsal.of_metrics(masks, total(methods.values()))
    torch.set_num_threads(threads)
    preparing, removal = (
        fitting + _preparing_seconds(config, split, times),
        Cost(1, times.forward).times(features.draws),
    )
    return Costs(methods=methods, metrics=metrics, preparing_seconds=preparing, removal=removal)


def _by_typical_length(data: Dataset, features: FeatureSpace) -> np.ndarray:
    """A longer text takes more rows and longer ones, so the typical length is the root of the mean square."""
    rows = data.test[:: math.ceil(len(data.test) / _LENGTHS_SEEN)]
    lengths = np.array([len(names) for names in features.names(torch.from_numpy(data.inputs(rows)))])
    return rows[np.argsort(np.abs(lengths - np.sqrt(np.mean(lengths**2))), kind="stable")]


def _timed(work: Callable[[], object]) -> float:
    """The processor's seconds which other programs barely change."""
    started = time.process_time()
    work()
    return time.process_time() - started


def _fitted_on_a_part(config: Config, data: Dataset, features: FeatureSpace, inputs: Tensor) -> tuple[Predictor, float]:
    """An estimator from up to about 2,000 rows, and the seconds that all rows would take in proportion."""
    assert isinstance(config.model, SklearnModel)
    part = data.train[:: math.ceil(len(data.train) / 2000)]
    estimator = estimators.build_estimator(config.model, config.data.task, config.seed)
    seconds = _timed(lambda: estimators.fit(estimator, data.inputs(part), data.labels[part], config.data.task))
    model = Predictor.of(estimator, config.data.task, config.rows, features=features)
    model.accept(inputs)
    return model, seconds * len(data.train) / len(part)


def _row_times(model: Predictor, features: FeatureSpace, inputs: Tensor) -> RowTimes:
    batch, fast = inputs[torch.arange(min(4096, model.budget(inputs))) % len(inputs)], model.fast(inputs)

    def seconds(gradient: bool) -> float:
        def one_pass() -> None:
            logits = fast(batch.clone().requires_grad_(gradient))
            if gradient:
                logits.sum().backward()

        times: list[float] = []
        while len(times) < 3 and sum(times) < 1:  # a small model's first passes take several times as long
            times.append(_timed(one_pass))
        return min(times) / len(batch)

    forward = seconds(False) * (_SHORTENED_ROW if features.most_rows else 1)
    gradient = _GRADIENT_ROW * forward if is_large(inputs) else seconds(not model.findings.gradient_fault)
    return RowTimes(forward, gradient)


class _Rehearsal:
    """Runs each method and metric on `inputs`. A cost is that of one sample."""

    def __init__(
        self, config: Config, model: Predictor, inputs: Tensor, features: FeatureSpace, times: RowTimes
    ) -> None:
        self.config, self.model, self.inputs, self.features, self.times = config, model, inputs, features, times
        self.context = Context(features, config.seed, background=lambda _: inputs)
        self.stand_in = _stand_in(model, inputs)
        self.labels, self.ids = torch.zeros(len(inputs), dtype=torch.long), [str(row) for row in range(len(inputs))]
        self.maps = torch.rand(len(inputs), features.n)  # for any method's, since only the cost matters
        self.times_explained = 0

    def of_method(self, name: str) -> Cost:
        entry = self.config.methods[name]
        plugin = spelled(entry.plugin, ("SEA", "ProbedSEA", *_NEED_THE_MODEL))
        if plugin == "SEA" and isinstance((settings := Settings(**entry.params)).init, tuple):
            return Cost(0, _WEIGHT_EPOCH_SECONDS * settings.epochs * weights_in(self.features.n, settings))
        is_embedded = self.model.has_embeddings and spelled(plugin, embedded.METHODS) in embedded.METHODS
        model = self.model if ":" in plugin or plugin in _NEED_THE_MODEL or is_embedded else self.stand_in
        try:
            method = Method(name, entry, model, self.context)
            method.prepare(self.inputs)
        except InputError:  # such as a plugin that needs the run's training data, which then counts as free
            return Cost(0, 0)
        sources = [Source(self.maps, self.maps) for _ in getattr(entry, "of", [])]
        is_halved = plugin == "ProbedSEA" and precision.can_pay(self.model, self.inputs)
        return self._cost(partial(method, self.inputs, self.labels, self.ids, sources), _HALVED_ROW if is_halved else 1)

    def of_metrics(self, masks: Tensor | None, explaining: Cost) -> dict[str, Cost]:
        """The first method's maps pay for what all share, and the second's stand for the rest."""
        batches = [self._batch(*group, masks) for group in self.features.groups(self.inputs)]
        explained = [
            [Explained(batch, name, self.maps[: len(batch.ids), : batch.features.n]) for batch in batches]
            for name in ("first", "second")
        ]
        costs = {}
        for key, entry in self.config.metrics.items():
            metric, self.times_explained = Metric(key, entry, self.stand_in, self.context, {}), 0
            first, second = (total(self._cost(partial(metric, own)) for own in maps) for maps in explained)
            again = explaining.times(self.times_explained / len(batches))
            costs[key] = total([first, second.times(len(self.config.methods) - 1), again])
        return costs

    def _batch(self, rows: Tensor, features: FeatureSpace, masks: Tensor | None) -> Batch:
        samples = self.inputs[rows], self.labels[rows], self.ids[: len(rows)], None if masks is None else masks[rows]
        return Batch(self.stand_in, features, *samples, seed=0, explain=self._explain_again)

    def _explain_again(self, model: Predictor, inputs: Tensor, labels: Tensor) -> Callable[[str], Tensor]:
        self.times_explained += 1
        return lambda _: self.maps[: len(inputs)]

    def _cost(self, work: Callable[[], object], gradient_share: float = 1) -> Cost:
        spared, real, loaded = self.stand_in.meter, self.model.meter, len(sys.modules)
        spared.rows = spared.gradient_rows = real.rows = 0
        try:
            seconds = _timed(work)
            rows, gradient_rows, real_rows = spared.rows, spared.gradient_rows, real.rows
            if len(sys.modules) > loaded + 5:  # loading a library is no part of a sample's cost
                seconds = _timed(work)
        except InputError:  # such as a plugin that needs the run's own samples
            return Cost(0, 0)
        seconds += (rows - gradient_rows) * self.times.forward + gradient_rows * self.times.gradient * gradient_share
        return Cost(rows + real_rows, seconds).times(1 / len(self.inputs))


def _stand_in(model: Predictor, inputs: Tensor) -> Predictor:
    """A linear model of the same task."""
    size, outputs = inputs[0].numel(), min(model.findings.outputs, 8)
    weights = torch.randn(size, outputs).to(inputs) / size**0.5
    findings = replace(model.findings, reading=Reading(model.task), outputs=outputs)
    return Predictor(Function(lambda rows: rows.flatten(1).clamp(-1e3, 1e3) @ weights), model.row_limit, findings)


def _preparing_seconds(config: Config, split: dict[str, int], times: RowTimes) -> float:
    """To train the model and test it. An estimator's fit counts as one pass."""
    model = config.model
    if model.train == "none":
        return split["test"] * times.forward
    if isinstance(model, SklearnModel) or model.train == "head":
        return (split["train"] + split["test"]) * times.forward
    from_scratch = not (model.weights or getattr(model, "pretrained", False))
    rows = training.epochs_of(model, split["train"], from_scratch) * split["train"] * _TRAINING_ROW
    return rows * times.gradient + split["test"] * times.forward
