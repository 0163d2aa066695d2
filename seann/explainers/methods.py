"""Build the explainers and ensembles that a config names, and run them under one contract."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from seann.basics.errors import InputError, blame
from seann.basics.scaling import rescale, with_signs
from seann.basics.spelling import spelled
from seann.config.sections import EnsembleEntry, Entry, section_of
from seann.explainers.base import GeneralEnsemble, GeneralExplainer
from seann.features.given import checked
from seann.features.space import FeatureSpace
from seann.models.plugin import Context, Obstacles, attach, calls, obstacles, require
from seann.models.predictor import Predictor
from seann.plugins.captum_names import CAPTUM_METHODS, GRADIENT_METHODS
from seann.plugins.catalogue import locate
from seann.plugins.loading import bind, load


class Source(NamedTuple):
    """A map that an ensemble combines, as in `Maps`."""

    values: Tensor
    magnitudes: Tensor


class Maps(NamedTuple):
    values: Tensor  # (N, n), as they are scored
    magnitudes: Tensor  # (N, n), pooled from absolute values, as ensembles take them
    failed: Tensor  # (N,): the model gave NaN or infinity on the way, and the map is zero

    @property
    def or_nan(self) -> Tensor:
        """`values`, with NaN for the samples that failed."""
        return self.values.masked_fill(self.failed[:, None], torch.nan)


def check_entry(entry: Entry, lacking: Obstacles) -> Any:
    """Load an entry's class, and refuse it if it is malformed or doesn't fit the model and data."""
    base, method = (GeneralEnsemble, "combine") if isinstance(entry, EnsembleEntry) else (GeneralExplainer, "explain")
    cls = load(locate(entry.plugin, section_of(entry)))
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise InputError(f"{entry.plugin} must derive from seann.{base.__name__}")
    if getattr(cls, method) is getattr(base, method):
        raise InputError(f"{entry.plugin} has no method `{method}`")
    require(cls.check(entry.plugin, entry.params), lacking)  # type: ignore[attr-defined]
    return cls


class Method:
    """One entry of the config, ready to run."""

    def __init__(self, name: str, entry: Entry, model: Predictor, context: Context) -> None:
        assert context.features is not None
        self.key, self.features = f"{section_of(entry)}.{name}", context.features
        captum_name = spelled(entry.plugin, CAPTUM_METHODS)
        self.is_captums, gradient = captum_name in CAPTUM_METHODS, captum_name in GRADIENT_METHODS
        absolute = getattr(entry, "absolute", None)
        self.absolute = gradient and not self.features.signed if absolute is None else absolute
        with blame(self.key):
            cls = check_entry(entry, obstacles(model, self.features))
            named = (captum_name,) if self.is_captums else ()
            self.plugin = attach(cls(model, model.task, *named), context, model)
            if self.is_captums:
                self.plugin.absolute = self.absolute
            init = self.plugin.init_ensemble if isinstance(entry, EnsembleEntry) else self.plugin.init_explainer
            init(**bind(init, entry.params))
        self.is_built_in = ":" not in entry.plugin
        # A built-in's NaN comes from the model. In any other plugin it may be a bug, and hide more.
        self.may_fail = self.is_built_in and getattr(self.plugin, "repeatable", True)

    def prepare(self, inputs: Tensor) -> None:
        """Refuse a model that a method can't reach into, before the long work."""
        if self.is_built_in and isinstance(self.plugin, GeneralExplainer):
            with blame(self.key):
                self.plugin.prepare(inputs)

    def __call__(self, inputs: Tensor, labels: Tensor, ids: Sequence[str], sources: Sequence[Source] = ()) -> Maps:
        """`sources` are an ensemble's input maps."""
        values, magnitudes = torch.zeros(2, len(inputs), self.features.n, dtype=torch.float32, device=inputs.device)
        failed = torch.zeros(len(inputs), dtype=torch.bool, device=inputs.device)
        for samples, features in self.features.groups(inputs):
            own_ids = [ids[sample] for sample in samples.tolist()]
            own_sources = [source.magnitudes[samples, : features.n] for source in sources]
            with blame(self.key):
                maps = self._of_group(features, inputs[samples], labels[samples], own_ids, own_sources)
            values[samples, : features.n], magnitudes[samples, : features.n], failed[samples] = maps
        if sources and self.features.signed and not self.plugin.has_own_signs:
            signed = torch.stack([source.values for source in sources], 1).cpu().numpy()
            has_signs = (values < 0).any(1, keepdim=True)  # a user's ensemble may have found its own
            values = values.where(has_signs, values.new_tensor(with_signs(values.cpu().numpy(), signed)))
        return Maps(magnitudes if self.absolute else values, magnitudes, failed)

    def _of_group(
        self, features: FeatureSpace, inputs: Tensor, labels: Tensor, ids: Sequence[str], sources: Sequence[Tensor]
    ) -> Maps:
        heatmaps, parts = stacked(sources, features) if sources else None, []
        for part, seeded in calls(self.plugin, inputs):
            # Copies, so that a plugin that writes into its arguments can't change another's result.
            x_in, label = inputs[part].clone(), labels[part].clone()
            with seeded, torch.enable_grad():
                if heatmaps is None:
                    raw = self.plugin.explain(x_in, label=label, ids=ids[part])
                else:
                    raw = self.plugin.combine(heatmaps[part], inputs=x_in, label=label)
            maps = checked(raw, "maps", inputs.device, ids[part], finite=not self.may_fail).float()
            failed = ~maps.flatten(1).isfinite().all(1)
            maps = maps.index_fill(0, failed.nonzero()[:, 0], 0)
            parts.append((features.pool(maps), features.pool(maps.abs()), failed))
        return Maps(*(torch.cat(column) for column in zip(*parts, strict=True)))


def stacked(sources: Sequence[Tensor], features: FeatureSpace) -> Tensor:
    """M magnitudes (N, n) -> (N, M, *features.shape) float64, each scaled to 0..1."""
    scaled = rescale(torch.stack(list(sources), 1).cpu().numpy())
    return torch.from_numpy(scaled).to(sources[0].device).unflatten(2, features.shape)


class Methods:
    """Several entries on one model. An ensemble's input maps are computed once, whoever shares them."""

    def __init__(self, entries: Mapping[str, Entry], model: Predictor, context: Context) -> None:
        self.entries, self.model, self.context = dict(entries), model, context
        self.built: dict[str, Method] = {}

    def __getitem__(self, name: str) -> Method:
        if name not in self.built:
            self.built[name] = Method(name, self.entries[name], self.model, self.context)
        return self.built[name]

    def on(self, inputs: Tensor, labels: Tensor, ids: Sequence[str]) -> Callable[[str], Maps | None]:
        """A function from an entry's name to its maps of `inputs`; None if it is made from imported maps."""

        @cache
        def maps(name: str) -> Maps | None:
            given = [maps(source) for source in getattr(self.entries[name], "of", [])]
            sources = [source for source in given if source is not None]
            if len(sources) < len(given) or not getattr(self[name].plugin, "repeatable", True):
                return None
            made = self[name](inputs, labels, ids, [Source(source.values, source.magnitudes) for source in sources])
            return made._replace(failed=torch.stack([part.failed for part in (made, *sources)]).any(0))

        return maps
