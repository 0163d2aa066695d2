"""Build the metrics that a config names, and run them under one contract."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann import plugins
from seann.config import MetricEntry
from seann.errors import InputError, blame
from seann.layout import spans
from seann.metrics.base import BuiltIn, CustomMetric
from seann.metrics.trial import Subject
from seann.models.plugin import Context, Obstacles, attach, calls, require
from seann.models.predictor import Predictor
from seann.scales import SCALES, Scale


def _explain_again(subject: Subject, rows: slice) -> Callable[..., Tensor]:
    trial = subject.trial

    def explain(inputs: Tensor, model: Any = None) -> Tensor:
        model = trial.model if model is None else Predictor.of(model, trial.model.task)
        inputs = model.accept(inputs)
        labels = trial.labels[rows]
        maps = trial.repeat(model, inputs, labels.expand(len(inputs)) if len(labels) == 1 else labels)(subject.name)
        return inputs.new_full((len(inputs), trial.features.n), torch.nan) if maps is None else maps

    return explain


# What a metric's method gets if its signature names it. `x_test` and `label` are BEExAI's names.
KEYWORDS: dict[str, Callable[[Subject, slice], Any]] = {
    **dict.fromkeys(("inputs", "x_test", "x_in"), lambda s, rows: s.trial.inputs[rows].clone()),
    **dict.fromkeys(("labels", "label"), lambda s, rows: s.trial.labels[rows].clone()),
    "masks": lambda s, rows: None if s.trial.masks is None else s.trial.masks[rows].clone(),
    "ids": lambda s, rows: s.trial.ids[rows],
    "features": lambda s, _: s.trial.features,
    "explain": _explain_again,
    "subject": lambda s, _: s,
}


def check_metric(key: str, entry: MetricEntry, lacking: Obstacles) -> tuple[Any, list[str], Scale]:
    """Load a metric's class, and refuse it if it is malformed or doesn't fit. Also its keywords and its scale."""
    spec, name = entry.resolve(key)
    cls = plugins.load(spec)
    if not (isinstance(cls, type) and issubclass(cls, CustomMetric)):
        raise InputError(f"{spec} must derive from seann.CustomMetric")
    if not hasattr(cls, name):
        raise InputError(f"{spec} has no method `{name}`")
    if cls.direction not in ("lower", "higher", None):
        raise InputError(f"direction is 'lower' or 'higher', not {cls.direction!r}")
    plugins.bind(getattr(cls, name), entry.params)
    parameters = list(inspect.signature(getattr(cls, name)).parameters.values())[2:]
    wanted = [p.name for p in parameters if p.name in KEYWORDS and p.name not in entry.params]
    for p in parameters:
        if p.default is p.empty and p.kind is not p.VAR_KEYWORD and p.name not in (*wanted, *entry.params):
            raise InputError(f"`{name}` needs {p.name!r}, which is not in `params`; we pass {', '.join(KEYWORDS)}")
    needs_masks = any(p.name == "masks" and p.default is p.empty for p in parameters)
    blurs = entry.params.get("fill") == "blur"
    require(cls.needs + ("masks",) * needs_masks + ("images",) * blurs, lacking)
    built_in = SCALES.get(name.removeprefix("get_")) if issubclass(cls, BuiltIn) else None
    return cls, wanted, built_in or Scale(cls.direction, cls.worst)


class Metric:
    """One entry of the config, ready to run."""

    def __init__(self, key: str, entry: MetricEntry, model: Predictor, context: Context, lacking: Obstacles) -> None:
        self.key = f"metrics.{key}"
        with blame(self.key):
            cls, self.wanted, self.scale = check_metric(key, entry, lacking)
            self.plugin = attach(cls(model, model.task), context, model)
            self.function = getattr(self.plugin, entry.resolve(key)[1])
            self.params = plugins.bind(self.function, entry.params)

    def __call__(self, subject: Subject) -> tuple[np.ndarray, np.ndarray | None]:
        """Values (N,), NaN where undefined, and the curves (N, points) behind them if there are any."""
        subject.curve, values = None, []
        with blame(self.key):
            for rows, seeded in calls(self.plugin, subject.trial.inputs):
                maps = subject.maps[rows].clone()
                with seeded:
                    result = self.function(maps, **{k: KEYWORDS[k](subject, rows) for k in self.wanted}, **self.params)
                part = torch.as_tensor(result, dtype=torch.float64).detach().cpu()
                if part.numel() != len(maps):
                    raise InputError(f"returned shape {tuple(part.shape)} for {len(maps)} sample(s)")
                values.append(part.flatten().numpy())
        scores = np.concatenate(values)
        curve: Any = subject.curve
        # A blank map has no order. Scored as a random one, it would beat real maps wherever noise misleads the model.
        blank = ~subject.maps.any(1).cpu().numpy()
        return np.where(np.isfinite(scores) & ~blank, scores, np.nan), None if curve is None else curve.cpu().numpy()


def batches(inputs: Tensor) -> list[slice]:
    """The parts that inputs are scored in, sized so that a trial's shared draws stay small."""
    return spans(len(inputs), max(1, min(512, 50_000 // inputs.shape[1:].numel())))
