"""Captum's methods as explainers, with bounded memory and draws that belong to the sample."""

import inspect
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from captum import attr
from pydantic import NonNegativeFloat
from torch import Tensor

from seann.basics.errors import InputError, blame
from seann.basics.seeds import generator, global_seed
from seann.basics.spelling import hint, spelled
from seann.config.limits import Draws, Pixels, Rows, Steps
from seann.config.schema import adapt
from seann.explainers import embedded, gradcam, perturbation, rules
from seann.explainers.base import GeneralExplainer
from seann.features.values import ValueSpace
from seann.models.numerics import full_precision
from seann.models.plugin import obstacles, require
from seann.plugins.captum_names import CAPTUM_METHODS, GRADIENT_METHODS, PERTURBATION_METHODS
from seann.plugins.loading import bind

_CAMS = ("LayerGradCam", "GuidedGradCam")
_COUNTS = {
    "n_steps": Steps,
    "n_samples": Rows,
    **dict.fromkeys(("sliding_window_shapes", "strides"), Pixels | list[Pixels]),
}
_SET_BY_US = {
    *("self", "inputs", "target", "additional_forward_args", "internal_batch_size", "return_convergence_delta"),
    *("feature_mask", "perturbations_per_eval", "return_input_shape", "show_progress", "kwargs"),
}


class CaptumExplainer(GeneralExplainer):
    """`method` is the name of a class in `captum.attr`."""

    batched = True
    absolute: bool | None = None  # the entry's setting

    def __init__(self, model: Any, task: str | None = None, method: str = "IntegratedGradients") -> None:
        super().__init__(model, task)
        self.method = _known(method)
        self.init_explainer()

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        method = _known(name)
        bind(cls.init_explainer, params)
        _refuse_unknown(method, params)
        return _needs(method) + ("values",) * ("baselines" in params)

    def init_explainer(
        self,
        noise_draws: Draws | None = None,
        noise_level: NonNegativeFloat = 0.15,
        layer: str | int | None = None,
        grid: Pixels | None = None,
        **options: Any,
    ) -> None:
        """`noise_draws` turns on the noise tunnel. `options` go to Captum's `attribute`."""
        _refuse_unknown(self.method, options)
        given = {"noise_draws": noise_draws, "noise_level": noise_level, "layer": layer, "grid": grid}
        noise_draws, noise_level, layer, grid = bind(CaptumExplainer.init_explainer, given).values()
        self.draws, self.level, self.grid, self.options = noise_draws, noise_level, grid, options
        self.layer = None if layer is None else str(layer)
        self.attributors: dict[torch.Size, Any] = {}

    def prepare(self, inputs: Tensor) -> None:
        if self.method in GRADIENT_METHODS and not self.model.has_embeddings:
            self._attributor(inputs)
        if self.method == "DeepLift":
            self.explain(inputs[:1], label=0)  # only a map shows whether the rules cover the model

    @full_precision()
    def explain(self, x_in: Any, **kwargs: Any) -> Tensor:
        inputs = self.model.accept(x_in)
        with blame(self.method) if self.context.features is None else nullcontext():  # a run names the entry
            require(_needs(self.method), obstacles(self.model, self.features(inputs)))
            labels = self.labels(inputs, kwargs)
            if self.method in PERTURBATION_METHODS:
                return perturbation.explain(self, inputs, labels)
            if self.model.has_embeddings:
                return embedded.explain(self, inputs, labels)
            return self._gradients(inputs, labels) if self.draws is None else self._smoothed(inputs, labels, self.draws)

    def _smoothed(self, inputs: Tensor, labels: Tensor, draws: int) -> Tensor:
        """Captum's NoiseTunnel draws for a whole batch at once, so a sample's noise would depend on its batch."""
        streams = [generator(seed, "noise tunnel") for seed in self.seeds(inputs)]
        flat = inputs.flatten(1)
        scale = (self.level * (flat.amax(1) - flat.amin(1))).view(-1, *[1] * (inputs.ndim - 1))
        total: Any = 0
        for _ in range(draws):
            noise = np.stack([stream.standard_normal(inputs.shape[1:], np.float32) for stream in streams])
            total += self._gradients(inputs + scale * torch.from_numpy(noise).to(inputs), labels)
        return total / draws

    def _gradients(self, inputs: Tensor, labels: Tensor) -> Tensor:
        attributor, options = self._attributor(inputs), dict(self.options)
        features = self.features(inputs).as_a(ValueSpace)
        if self.method == "Saliency":  # Captum drops the signs, which on a table are the point
            options.setdefault("abs", not features.signed if self.absolute is None else self.absolute)
        if "baselines" in options:
            options["baselines"] = _as_inputs(options["baselines"], inputs)
        if self.method == "GradientShap":
            return self._gradient_shap(features, inputs, labels, options)
        rows = 2 if self.method == "DeepLift" else 1
        if self.method == "IntegratedGradients":
            rows = options.get("n_steps", 50)
            if rows > self.model.budget(inputs):
                options["internal_batch_size"] = self.model.budget(inputs)

        def attribute(x: Tensor, target: Tensor) -> Tensor:
            start = {"baselines": features.baseline(x)} if self.method in ("IntegratedGradients", "DeepLift") else {}
            return attributor(x.requires_grad_(), target=target, **start | options)

        return self.model.in_groups(attribute, rows, inputs, labels)

    def _attributor(self, inputs: Tensor) -> Any:
        if inputs.shape[1:] not in self.attributors:
            self.attributors[inputs.shape[1:]] = self._build(inputs)
        return self.attributors[inputs.shape[1:]]

    def _build(self, inputs: Tensor) -> Any:
        # Methods that reach into the network get it as it was written; the others see only its gradient.
        if self.method == "DeepLift":
            return rules.deep_lift(self.model, inputs)
        if self.method in _CAMS:
            of_input = self.options.get("attribute_to_layer_input", False)
            return gradcam.attributor(self.model, inputs, self.layer, self.method == "GuidedGradCam", of_input)
        if self.method in ("GuidedBackprop", "Deconvolution"):
            return rules.guided(self.model, inputs, deconvolve=self.method == "Deconvolution")
        return getattr(attr, self.method)(self.model.fast(inputs)).attribute

    def _gradient_shap(self, features: ValueSpace, inputs: Tensor, labels: Tensor, options: dict[str, Any]) -> Tensor:
        """Captum takes all of a sample's draws in one pass, so split them into passes that fit the budget."""
        count, budget = options.pop("n_samples", 25), self.model.budget(inputs)
        given = options.pop("baselines", None)
        passes = [min(budget, count - start) for start in range(0, count, budget)]
        maps, attributor = [], self._attributor(inputs)
        for x, label, seed in zip(inputs.split(1), labels.split(1), self.seeds(inputs), strict=True):
            baselines = features.stand_ins(x)[0] if given is None else given
            with global_seed(seed):
                parts = (attributor(x, baselines, n_samples=k, target=label, **options) * k for k in passes)
                maps.append(sum(parts, torch.zeros_like(x)).detach() / count)
        return torch.cat(maps)


def _as_inputs(baselines: Any, like: Tensor) -> Tensor:
    """One number, or one or more inputs -> (count, ...)."""
    values = torch.as_tensor(baselines, dtype=like.dtype, device=like.device)
    return values.reshape(-1, *like.shape[1:]) if values.ndim else values.expand(1, *like.shape[1:])


def _refuse_unknown(method: str, params: Mapping[str, Any]) -> None:
    allowed = set(inspect.signature(getattr(attr, method).attribute).parameters) - _SET_BY_US
    allowed |= {"noise_draws", "noise_level"} if method in GRADIENT_METHODS else {"grid"}
    allowed |= {"layer", "interpolate_mode"} if method in _CAMS else set()
    for key in params.keys() - allowed:
        raise InputError(f"{method} has no parameter {key!r}; {hint(key, sorted(allowed))}")
    for key in params.keys() & _COUNTS:
        adapt(key, _COUNTS[key], params[key])


def _needs(method: str) -> tuple[str, ...]:
    if method in embedded.METHODS:
        return ("embeddings",)
    return ("places",) * (method in _CAMS) + ("values", "gradients") * (method in GRADIENT_METHODS)


def _known(method: str) -> str:
    known = spelled(str(method), CAPTUM_METHODS)
    if known not in CAPTUM_METHODS:
        raise InputError(f"{method!r} is not a Captum method that we run; {hint(str(method), CAPTUM_METHODS)}")
    return known
