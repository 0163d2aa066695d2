"""What a run from nothing will cost, from a trial on a few samples.

Methods run on a stand-in that costs next to nothing, which gives their rows and their own time. The model's time for a
row is measured apart. Only methods that need the real model, such as a user's plugins, get it.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from seann import plugins
from seann.config import Config, SklearnModel
from seann.data.dataset import Dataset
from seann.errors import InputError
from seann.explainers.methods import Methods
from seann.grid import Features, chunk_size
from seann.metrics.scoring import Metric
from seann.metrics.trial import Subject, Trial
from seann.models import estimators, training
from seann.models.outputs import Reading
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.models.wrapping import Function

_JOB_SECONDS, _REPORT_SECONDS = 2.5, 10  # to start a job that calls the model; for the summary, figures and page
_IN_LAYERS = ("LayerGradCam", "GuidedGradCam", "GuidedBackprop", "Deconvolution", "DeepLift")


class Cost(NamedTuple):
    rows: int  # to explain and score, without training
    seconds: float  # on one core, with training


class _RowTimes(NamedTuple):
    forward: float
    gradient: float


def forecast(
    config: Config, data: Dataset, model: Predictor, features: Features, count: int, split: dict[str, int]
) -> Cost:
    """For `count` samples. `split` has the sizes of `train` and `test`."""
    torch.set_num_threads(1)
    size = min(count, 1 if features.owner.numel() > 5000 else chunk_size(features.input_shape) // 4)
    inputs = model.place(torch.from_numpy(data.inputs(data.test[:size])))
    fitting = 0.0
    if isinstance(config.model, SklearnModel):
        model, fitting = _fitted_on_a_part(config, data, inputs)
    times = _row_times(model, inputs)
    rows, seconds = _trial(config, model, inputs, Context(features, config.seed), times)
    calls_model = sum(entry.plugin.upper() != "SEA" for entry in config.methods.values()) + 1
    jobs = 1 + calls_model * math.ceil(count / config.samples_a_shard)
    before = fitting + _training_seconds(config, split["train"], times) + split["test"] * times.forward
    return Cost(
        round(rows * count / size), round(before + seconds * count / size + jobs * _JOB_SECONDS + _REPORT_SECONDS, 1)
    )


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _fitted_on_a_part(config: Config, data: Dataset, inputs: Tensor) -> tuple[Predictor, float]:
    """An estimator from up to about 2,000 rows, and the seconds that all rows would take in proportion."""
    assert isinstance(config.model, SklearnModel)
    part = data.train[:: math.ceil(len(data.train) / 2000)]
    estimator = estimators.build_estimator(config.model, config.task, config.seed)
    seconds = _timed(lambda: estimators.fit(estimator, data.inputs(part), data.labels[part], config.task))
    model = Predictor.of(estimator, config.task, config.rows)
    model.accept(inputs)
    return model, seconds * len(data.train) / len(part)


def _row_times(model: Predictor, inputs: Tensor) -> _RowTimes:
    batch, fast = inputs[torch.arange(model.budget(inputs)) % len(inputs)], model.fast(inputs)

    def seconds(gradient: bool) -> float:
        def one_pass() -> None:
            logits = fast(batch.clone().requires_grad_(gradient))
            if gradient:
                logits.sum().backward()

        return min(_timed(one_pass) for _ in range(2)) / len(batch)

    return _RowTimes(seconds(False), seconds(model.findings.gradient_fault is None))


def _trial(config: Config, model: Predictor, inputs: Tensor, context: Context, times: _RowTimes) -> tuple[float, float]:
    """The rows and seconds of every method and metric on `inputs`."""
    findings, size = model.findings, inputs[0].numel()
    weights = torch.randn(size, min(findings.outputs, 8), generator=torch.Generator().manual_seed(0)).to(inputs)
    linear = Function(lambda rows: rows.flatten(1) @ weights / size**0.5)
    stand_in = Predictor(
        linear, model.row_limit, replace(findings, reading=Reading(model.task), outputs=weights.shape[1])
    )
    labels, ids = torch.zeros(len(inputs), dtype=torch.long), [str(row) for row in range(len(inputs))]
    on = {model: Methods(config.methods, model, context), stand_in: Methods(config.methods, stand_in, context)}
    maps, costs = {}, {}

    def cost_of(work: Callable[[], object]) -> Tensor:
        stand_in.meter.rows = stand_in.meter.gradient_rows = model.meter.rows = 0
        with suppress(InputError):  # such as a plugin that needs the run's own samples; it then counts as free
            seconds = _timed(work)
            forward, gradient = stand_in.meter.rows - stand_in.meter.gradient_rows, stand_in.meter.gradient_rows
            seconds += forward * times.forward + gradient * times.gradient
            return torch.tensor([stand_in.meter.rows + model.meter.rows, seconds])
        return torch.zeros(2)

    for name, entry in config.methods.items():
        needs_model = ":" in entry.plugin or plugins.spelled(entry.plugin, _IN_LAYERS) in _IN_LAYERS
        maps[name] = torch.rand(len(inputs), context.features.n)  # type: ignore[union-attr]
        sources = [maps[source] for source in getattr(entry, "of", [])]
        costs[name] = cost_of(lambda: on[model if needs_model else stand_in][name](inputs, labels, ids, sources))  # noqa: B023
    total = torch.stack(list(costs.values())).sum(0)

    repeats = 0

    def repeat(*_: object) -> Callable[[str], Tensor]:
        nonlocal repeats
        repeats += 1
        return maps.__getitem__

    masks = torch.ones_like(inputs[:, 0], dtype=torch.bool) if inputs.ndim == 4 else None
    trial = Trial(stand_in, context.features, inputs, labels, ids, config.seed, repeat, masks)  # type: ignore[arg-type]
    subjects = [Subject(trial, name, values) for name, values in maps.items()]
    explaining = total.clone()
    for key, metric in config.metrics.items():
        total += cost_of(lambda: list(map(Metric(key, metric, stand_in, context, {}), subjects)))  # noqa: B023
    rows, seconds = (total + repeats * explaining).tolist()
    return rows, seconds


def _training_seconds(config: Config, samples: int, times: _RowTimes) -> float:
    model = config.model
    if isinstance(model, SklearnModel) or model.train == "none":
        return 0
    if model.train == "head":
        return samples * times.forward
    from_scratch = not (model.weights or getattr(model, "pretrained", False))
    return training.epochs_of(model, samples, from_scratch) * samples * 3 * times.gradient  # unfused, and with weights'
