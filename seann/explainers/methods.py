"""Build the explainers and ensembles that a config names, and run them under one contract."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from seann import plugins
from seann.config import EnsembleEntry, ExplainerEntry, section_of
from seann.errors import InputError, blame
from seann.explainers.base import GeneralEnsemble, GeneralExplainer
from seann.grid import Features, checked
from seann.models.plugin import Context, abilities_of, attach, calls, require
from seann.models.predictor import Predictor
from seann.scaling import rescale

Entry = ExplainerEntry | EnsembleEntry


class Maps(NamedTuple):
    values: Tensor  # (N, n), as they are scored
    magnitudes: Tensor  # (N, n), pooled from absolute values, as ensembles take them


def check_entry(entry: Entry, available: Mapping[str, bool]) -> Any:
    """Load an entry's class, and refuse it if it is malformed or doesn't fit the model and data."""
    base, method = (GeneralEnsemble, "combine") if isinstance(entry, EnsembleEntry) else (GeneralExplainer, "explain")
    cls = plugins.load(plugins.locate(entry.plugin, section_of(entry)))
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{entry.plugin} must derive from seann.{base.__name__}")
    if getattr(cls, method) is getattr(base, method):
        raise InputError(f"{entry.plugin} has no method `{method}`")
    require(cls.check(entry.plugin, entry.params), available)  # type: ignore[attr-defined]
    return cls


class Method:
    """One entry of the config, ready to run."""

    def __init__(self, name: str, entry: Entry, model: Predictor, context: Context) -> None:
        assert context.features is not None
        self.key, self.features = f"{section_of(entry)}.{name}", context.features
        captum_name = plugins.spelled(entry.plugin, plugins.CAPTUM_METHODS)
        gradient = captum_name in plugins.GRADIENT_METHODS
        # The paper's heatmaps are magnitudes. On tables the sign is the point.
        absolute = getattr(entry, "absolute", None)
        self.absolute = gradient and self.features.is_image if absolute is None else absolute
        with blame(self.key):
            cls = check_entry(entry, abilities_of(model, self.features))
            named = (captum_name,) if captum_name in plugins.CAPTUM_METHODS else ()
            self.plugin = attach(cls(model, model.task, *named), context, model)
            init = self.plugin.init_ensemble if isinstance(entry, EnsembleEntry) else self.plugin.init_explainer
            init(**plugins.bind(init, entry.params))

    def __call__(self, inputs: Tensor, labels: Tensor, ids: Sequence[str], sources: Sequence[Tensor] = ()) -> Maps:
        """`sources` are the magnitudes (N, n) of an ensemble's input maps."""
        parts = []
        with blame(self.key):
            heatmaps = stacked(sources, self.features) if sources else None
            for rows, seeded in calls(self.plugin, inputs):
                # Copies, so that a plugin that writes into its arguments can't change another's result.
                x_in, label = inputs[rows].clone(), labels[rows].clone()
                with seeded, torch.enable_grad():
                    if heatmaps is None:
                        raw = self.plugin.explain(x_in, label=label, ids=ids[rows])
                    else:
                        raw = self.plugin.combine(heatmaps[rows], inputs=x_in, label=label)
                maps = checked(raw, "maps", inputs.device, ids[rows]).float()
                parts.append((self.features.pool(maps), self.features.pool(maps.abs())))
        values, magnitudes = (torch.cat(column) for column in zip(*parts, strict=True))
        return Maps(magnitudes if self.absolute else values, magnitudes)


def stacked(sources: Sequence[Tensor], features: Features) -> Tensor:
    """M magnitudes (N, n) -> (N, M, *grid) float64, each scaled to 0..1."""
    scaled = rescale(torch.stack(list(sources), 1).cpu().numpy())
    return torch.from_numpy(scaled).to(sources[0].device).unflatten(2, features.shape)


class Methods:
    """Several entries on one model. An ensemble's input maps are computed once, whoever shares them."""

    def __init__(self, entries: Mapping[str, Entry], model: Predictor, context: Context) -> None:
        self.entries, self.model, self.context = entries, model, context
        self.built: dict[str, Method] = {}

    def on(self, inputs: Tensor, labels: Tensor, ids: Sequence[str]) -> Callable[[str], Maps | None]:
        """A function from an entry's name to its maps of `inputs`; None if it is made from imported maps."""
        done: dict[str, Maps | None] = {}

        def maps(name: str) -> Maps | None:
            if name not in done:
                if name not in self.built:
                    self.built[name] = Method(name, self.entries[name], self.model, self.context)
                method = self.built[name]
                sources = [maps(source) for source in getattr(self.entries[name], "of", [])]
                possible = getattr(method.plugin, "repeatable", True) and all(sources)
                done[name] = method(inputs, labels, ids, [s.magnitudes for s in sources if s]) if possible else None
            return done[name]

        return maps
