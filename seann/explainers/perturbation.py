"""Captum's perturbation methods, run on a mask over the features and not on the input's values."""

from typing import Any

import torch
from captum import attr
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import global_seed
from seann.explainers import surrogates
from seann.features.space import FeatureSpace
from seann.models.masking import over_draws
from seann.models.predictor import pick


def explain(explainer: Any, inputs: Tensor, labels: Tensor) -> Tensor:
    """Maps (N, n) from the `CaptumExplainer` given. Its `baselines` replace the features' own way of removal."""
    method, options = explainer.method, dict(explainer.options)
    fine = explainer.features(inputs)
    features = fine.coarser(explainer.grid) if explainer.grid else fine
    model, budget = explainer.model.fast(inputs), explainer.model.budget(inputs)
    fill = _one_input(options.pop("baselines"), inputs) if "baselines" in options else None
    if method == "Occlusion":
        options |= _windows(features, options.get("sliding_window_shapes"), options.get("strides"))
    seed = explainer.context.seed

    def attribute(x: Tensor, target: Tensor) -> Tensor:
        def forward(masks: Tensor) -> Tensor:
            gone = masks.reshape(-1, len(x), features.n) <= 0.5
            logits = model(features.remove(x, gone, None if fill is None else fill.expand_as(x)))
            return pick(over_draws(logits, len(gone) * len(x)), target.repeat(len(gone)))

        together = max(1, budget // (len(x) * features.draws))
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
        # A large sample's own masks fill the passes well enough, and a group of those would have to be padded.
        maps = explainer.model.in_groups(attribute, features.n if fine.small_rows else budget, inputs, labels)
    return maps if features is fine else fine.refined(maps, features)


def _one_input(baselines: Any, like: Tensor) -> Tensor:
    values = torch.as_tensor(baselines).to(like)
    if values.ndim and values.numel() != like[0].numel():
        raise InputError("`baselines` is one number, or one input")
    return values.reshape(like.shape[1:]) if values.ndim else values


def _windows(features: FeatureSpace, size: Any, strides: Any) -> dict[str, tuple[int, ...]]:
    """Occlusion's options, in features. Each may be one number for all axes. By default windows overlap by half."""
    window = features.window(size) if size is None or isinstance(size, int) else tuple(size)
    if strides is None:
        strides = [max(1, side // 2) for side in window]
    return {
        "sliding_window_shapes": window,
        "strides": features.window(strides) if isinstance(strides, int) else tuple(strides),
    }
