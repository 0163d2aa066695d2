"""The classes that explainers and ensembles derive from."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from seann.models.plugin import Plugin
from seann.plugins.loading import bind


class GeneralExplainer(Plugin):
    """Makes a map for each sample."""

    optimises: tuple[str, ...] = ()  # metrics that it works on directly, each as `name` or `name:fill`
    repeatable = True  # False if it cannot explain a changed input or model

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        """Refuse bad `params` before there is a model. Returns what the entry needs."""
        bind(cls.init_explainer, params)
        return cls.needs

    def init_explainer(self) -> None:
        """Takes the config's `params`. Runs once, before `explain`."""

    def prepare(self, inputs: Tensor) -> None:
        """A built-in refuses here a model that it can't reach into."""

    def explain(self, x_in: Tensor, **kwargs: Any) -> Any:
        """Maps (N, n_features), or in the shape of `x_in`. `kwargs` holds the targets as `label`, and `ids`."""
        raise NotImplementedError

    def labels(self, x_in: Tensor, kwargs: Mapping[str, Any]) -> Tensor:
        """(N,) targets: those given, or else the predicted classes."""
        label = kwargs.get("label")
        if self.context.features is not None and isinstance(label, Tensor) and label.shape == x_in.shape[:1]:
            return label.to(x_in.device).long()  # the run has checked them
        return self.model.targets(x_in, label, self.estimator_classes)


class GeneralEnsemble(Plugin):
    """Makes one map from several."""

    optimises: tuple[str, ...] = ()  # as an explainer's
    has_own_signs = False  # else, where maps have signs, a feature gets the one that it has in the input maps

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        """Refuse bad `params` before there is a model. Returns what the entry needs."""
        bind(cls.init_ensemble, params)
        return cls.needs

    def init_ensemble(self) -> None:
        """Takes the config's `params`. Runs once, before `combine`."""

    def combine(self, heatmaps: Tensor, **kwargs: Any) -> Any:
        """(N, M, *grid) magnitudes, each scaled to 0..1 -> (N, *grid). `kwargs` holds `inputs` and `label`."""
        raise NotImplementedError
