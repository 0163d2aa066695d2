"""Build the metrics that a config names, and run them under one contract."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError, blame
from seann.config.sections import MetricEntry
from seann.metrics.base import BuiltIn, CustomMetric
from seann.metrics.batch import Explained
from seann.models.plugin import Context, Obstacles, attach, calls, require
from seann.models.predictor import Predictor
from seann.plugins.loading import bind, load, parameters_of
from seann.plugins.scales import SCALES, Scale

# What a built-in metric needs of the features when it has one of these params.
_NEEDED_FOR = {("fill", "blur"): "places", ("fill", "noise"): "values", ("perturbation", "noise"): "values"}


def _explain_again(explained: Explained, part: slice) -> Callable[..., Tensor]:
    batch = explained.batch

    def explain(inputs: Tensor, model: Any = None) -> Tensor:
        model = batch.model if model is None else Predictor.of(model, batch.model.task)
        inputs = model.accept(inputs)
        labels = batch.labels[part]
        labels = labels.expand(len(inputs)) if len(labels) == 1 else labels
        maps = batch.explain_again(model, inputs, labels)(explained.name)
        return inputs.new_full((len(inputs), batch.features.n), torch.nan) if maps is None else maps

    return explain


# What a metric's method gets if its signature names it. `x_test` and `label` are BEExAI's names.
KEYWORDS: dict[str, Callable[[Explained, slice], Any]] = {
    **dict.fromkeys(("inputs", "x_test", "x_in"), lambda e, part: e.batch.inputs[part].clone()),
    **dict.fromkeys(("labels", "label"), lambda e, part: e.batch.labels[part].clone()),
    "masks": lambda e, part: None if e.batch.masks is None else e.batch.masks[part].clone(),
    "ids": lambda e, part: e.batch.ids[part],
    "features": lambda e, _: e.batch.features,
    "explain": _explain_again,
    "explained": lambda e, _: e,
}


def check_metric(key: str, entry: MetricEntry, lacking: Obstacles) -> tuple[Any, list[str], Scale]:
    """Load a metric's class, and refuse it if it is malformed or doesn't fit. Also its keywords and its scale."""
    spec, name = entry.resolve(key)
    cls = load(spec)
    if not (isinstance(cls, type) and issubclass(cls, CustomMetric)):
        raise InputError(f"{spec} must derive from seann.CustomMetric")
    if not hasattr(cls, name):
        raise InputError(f"{spec} has no method `{name}`")
    if cls.direction not in ("lower", "higher", None):
        raise InputError(f"direction is 'lower' or 'higher', not {cls.direction!r}")
    bind(getattr(cls, name), entry.params)
    parameters = list(parameters_of(getattr(cls, name)).values())[2:]
    wanted = [p.name for p in parameters if p.name in KEYWORDS and p.name not in entry.params]
    for p in parameters:
        if p.default is p.empty and p.kind is not p.VAR_KEYWORD and p.name not in (*wanted, *entry.params):
            raise InputError(f"`{name}` needs {p.name!r}, which is not in `params`; we pass {', '.join(KEYWORDS)}")
    needs_masks = any(p.name == "masks" and p.default is p.empty for p in parameters)
    require(cls.needs + ("masks",) * needs_masks, lacking)
    if not issubclass(cls, BuiltIn):
        return cls, wanted, Scale(cls.direction, cls.worst)
    require([need for (param, value), need in _NEEDED_FOR.items() if entry.params.get(param) == value], lacking)
    return cls, wanted, SCALES[name.removeprefix("get_")]


class Metric:
    """One entry of the config, ready to run."""

    def __init__(self, key: str, entry: MetricEntry, model: Predictor, context: Context, lacking: Obstacles) -> None:
        self.key = f"metrics.{key}"
        with blame(self.key):
            cls, self.wanted, self.scale = check_metric(key, entry, lacking)
            self.plugin = attach(cls(model, model.task), context, model)
            self.function = getattr(self.plugin, entry.resolve(key)[1])
            self.params = bind(self.function, entry.params)

    def __call__(self, explained: Explained) -> tuple[np.ndarray, np.ndarray | None]:
        """Values (N,), NaN where undefined, and the curves (N, points) behind them if there are any."""
        explained.curve, values = None, []
        with blame(self.key):
            for part, seeded in calls(self.plugin, explained.batch.inputs):
                maps = explained.maps[part].clone()
                with seeded:
                    result = self.function(
                        maps, **{k: KEYWORDS[k](explained, part) for k in self.wanted}, **self.params
                    )
                column = torch.as_tensor(result, dtype=torch.float64).detach().cpu()
                if column.numel() != len(maps):
                    raise InputError(f"returned shape {tuple(column.shape)} for {len(maps)} sample(s)")
                values.append(column.flatten().numpy())
        scores = np.concatenate(values)
        curve: Any = explained.curve
        # A blank map has no order. Scored as a random one, it would beat real maps wherever noise misleads the model.
        blank = ~explained.maps.any(1).cpu().numpy()
        return np.where(np.isfinite(scores) & ~blank, scores, np.nan), None if curve is None else curve.cpu().numpy()
