"""Captum's methods as explainers, with bounded memory and draws that belong to the sample."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from captum import attr
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from seann.errors import InputError
from seann.explainers import deeplift, gradcam, perturbation
from seann.explainers.base import GeneralExplainer
from seann.plugins import CAPTUM_METHODS, GRADIENT_METHODS, PERTURBATION_METHODS, bind, hint, spelled
from seann.seeds import generator, global_seed

_CAMS = ("LayerGradCam", "GuidedGradCam")
_SET_BY_US = {
    *("self", "inputs", "target", "additional_forward_args", "internal_batch_size", "return_convergence_delta"),
    *("feature_mask", "perturbations_per_eval", "return_input_shape", "show_progress", "kwargs"),
}


class CaptumExplainer(GeneralExplainer):
    """`method` is the name of a class in `captum.attr`."""

    batched = True

    def __init__(self, model: Any, task: str = "classification", method: str = "IntegratedGradients") -> None:
        super().__init__(model, task)
        self.method = _known(method)
        self.init_explainer()

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        method = _known(name)
        bind(cls.init_explainer, params)
        gradient = method in GRADIENT_METHODS
        allowed = set(inspect.signature(getattr(attr, method).attribute).parameters) - _SET_BY_US
        allowed |= {"noise_draws", "noise_level"} if gradient else {"grid"}
        allowed |= {"layer"} if method in _CAMS else set()
        for key in params.keys() - allowed:
            raise InputError(f"{method} has no parameter {key!r}; {hint(key, sorted(allowed))}")
        return ("gradients",) * gradient + ("images",) * (method in _CAMS)

    def init_explainer(
        self,
        noise_draws: PositiveInt | None = None,
        noise_level: NonNegativeFloat = 0.15,
        layer: str | int | None = None,
        grid: PositiveInt | None = None,
        **options: Any,
    ) -> None:
        """`noise_draws` turns on the noise tunnel. `options` go to Captum's `attribute`."""
        self.draws, self.level, self.grid, self.options = noise_draws, noise_level, grid, options
        self.layer = None if layer is None else str(layer)
        self._attribute: Any = None

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        inputs = self.model.place(x_in.detach())
        labels = self.labels(inputs, kwargs)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting (forward, )?backward hooks")
            if self.method in PERTURBATION_METHODS:
                return perturbation.explain(self, inputs, labels)
            if self.draws is None:
                return self._gradients(inputs, labels)
            # Captum's NoiseTunnel draws for a whole batch at once, so a sample's noise would depend on its batch.
            streams = [generator(seed, "noise tunnel") for seed in self.seeds(inputs)]
            flat = inputs.flatten(1)
            scale = (self.level * (flat.amax(1) - flat.amin(1))).view(-1, *[1] * (inputs.ndim - 1))
            total: Any = 0
            for _ in range(self.draws):
                noise = np.stack([stream.standard_normal(inputs.shape[1:], np.float32) for stream in streams])
                total += self._gradients(inputs + scale * torch.from_numpy(noise).to(inputs), labels)
            return total / self.draws

    def _gradients(self, inputs: Tensor, labels: Tensor) -> Tensor:
        if self._attribute is None:
            self._attribute = self._build(inputs)
        options = dict(self.options)
        if "baselines" in options and not isinstance(options["baselines"], (int, float)):
            options["baselines"] = torch.as_tensor(options["baselines"]).to(inputs).reshape(-1, *inputs.shape[1:])
        if self.method == "GradientShap":
            return self._gradient_shap(inputs, labels, options)
        rows = 2 if self.method == "DeepLift" else 1
        if self.method == "IntegratedGradients":
            rows = options.get("n_steps", 50)
            if rows > self.model.budget(inputs):
                options["internal_batch_size"] = self.model.budget(inputs)

        def attribute(x: Tensor, target: Tensor) -> Tensor:
            return self._attribute(x.requires_grad_(), target=target, **options)

        return self.model.in_groups(attribute, rows, inputs, labels)

    def _build(self, inputs: Tensor) -> Any:
        # Methods that hook into layers get the network as it was written; the others see only its gradient.
        if self.method == "DeepLift":
            return deeplift.attributor(self.model, inputs)
        if self.method in _CAMS:
            return gradcam.attributor(self.model, inputs, self.layer, guided=self.method == "GuidedGradCam")
        if self.method in ("GuidedBackprop", "Deconvolution"):
            return getattr(attr, self.method)(deeplift.with_plain_relus(self.model, inputs)).attribute
        return getattr(attr, self.method)(self.model.fast(inputs)).attribute

    def _gradient_shap(self, inputs: Tensor, labels: Tensor, options: dict[str, Any]) -> Tensor:
        """Captum takes all of a sample's draws in one pass, so split them into passes that fit the budget."""
        count, budget = options.pop("n_samples", 25), self.model.budget(inputs)
        baselines = options.pop("baselines", 0.0)
        if not isinstance(baselines, Tensor):
            baselines = torch.full_like(inputs[:1], baselines)
        passes = [min(budget, count - start) for start in range(0, count, budget)]
        maps = []
        for x, label, seed in zip(inputs.split(1), labels.split(1), self.seeds(inputs), strict=True):
            with global_seed(seed):
                parts = (self._attribute(x, baselines, n_samples=k, target=label, **options) * k for k in passes)
                maps.append(sum(parts, torch.zeros_like(x)).detach() / count)
        return torch.cat(maps)


def _known(method: str) -> str:
    known = spelled(method, CAPTUM_METHODS)
    if known not in CAPTUM_METHODS:
        raise InputError(f"{method!r} is not a Captum method that we run; {hint(method, CAPTUM_METHODS)}")
    return known
