"""The heatmaps that SEA-NN combines, and the ensembles of them, unless the user names others."""

from collections.abc import Iterable
from typing import Any

# The paper's three. Its 50 steps give the same maps as these, once they are pooled: see docs/speed.md.
GRADIENT_HEATMAPS: dict[str, Any] = {
    "ig": {"class": "IntegratedGradients", "params": {"n_steps": 20}},
    "saliency": {"class": "Saliency"},
    "smooth_ig": {"class": "IntegratedGradients", "params": {"n_steps": 14, "noise_draws": 3}},
}


def forward_heatmaps(has_places: bool) -> dict[str, Any]:
    """For a model whose gradient would mislead. Features that have neighbours can be removed in blocks."""
    second = {"occlusion": {"class": "Occlusion"}} if has_places else {"shapley": {"class": "ShapleyValueSampling"}}
    return {"ablation": {"class": "FeatureAblation"}, **second}


def ensembles_of(heatmaps: Iterable[str]) -> dict[str, Any]:
    classes = {"sea": "SEA", "probed": "ProbedSEA", "mean": "Mean"}
    return {name: {"class": plugin, "of": list(heatmaps)} for name, plugin in classes.items()}
