"""Captum's perturbation methods, run on a mask over the features and not on the input's values."""

from typing import Any

import torch
from captum import attr
from torch import Tensor

from seann.errors import InputError
from seann.explainers import surrogates
from seann.grid import Features
from seann.models.predictor import pick
from seann.seeds import global_seed


def explain(explainer: Any, inputs: Tensor, labels: Tensor) -> Tensor:
    """Maps (N, n) from the `CaptumExplainer` given. A removed feature takes the value `baselines`."""
    method, options = explainer.method, dict(explainer.options)
    fine = explainer.features(inputs)
    features = Features.of(inputs, explainer.grid) if explainer.grid and fine.is_image else fine
    model, budget = explainer.model.fast(inputs), explainer.model.budget(inputs)
    baseline = torch.as_tensor(options.pop("baselines", 0.0)).to(inputs)
    if baseline.ndim and baseline.numel() != inputs[0].numel():
        raise InputError("`baselines` is one number, or one input")
    baseline = baseline.reshape(inputs.shape[1:]) if baseline.ndim else baseline

    if method == "Occlusion":
        window = options.pop("sliding_window_shapes", max(1, min(features.shape) // 7) if fine.is_image else 1)
        window = (window,) * len(features.shape) if isinstance(window, int) else tuple(window)
        strides = options.pop("strides", tuple(max(1, side // 2) for side in window))
        options |= {"sliding_window_shapes": window, "strides": strides if isinstance(strides, int) else tuple(strides)}
    seed = explainer.context.seed

    def attribute(x: Tensor, target: Tensor) -> Tensor:
        def forward(masks: Tensor) -> Tensor:
            kept = features.spread(masks.reshape(-1, len(x), features.n) > 0.5)
            rows = torch.where(kept, x, baseline).flatten(0, 1)
            return pick(model(rows), target.repeat(len(kept)))

        together = max(1, budget // len(x))
        if method in surrogates.PENALTY:
            # With fewer rows than features the fit would be arbitrary.
            masks, solver = surrogates.design(method, features.n, options.get("n_samples", 2 * features.n + 100), seed)
            outputs = [forward(part.to(x.device).repeat_interleave(len(x), 0)) for part in masks.split(together)]
            return (torch.cat(outputs).view(-1, len(x)).T.double().cpu() @ solver).to(x)
        ones = x.new_ones(len(x), *(features.shape if method == "Occlusion" else (features.n,)))
        with global_seed(seed):
            maps = getattr(attr, method)(forward).attribute(ones, perturbations_per_eval=together, **options)
        return maps.reshape(len(x), -1).to(x)

    # Every sample meets the same masks, so samples can share a pass and still not affect each other.
    with torch.no_grad():
        # An image's own masks fill the passes well enough, and a group of images would have to be padded.
        maps = explainer.model.in_groups(attribute, budget if fine.is_image else features.n, inputs, labels)
    return maps if features is fine else fine.pool(features.spread(maps))
