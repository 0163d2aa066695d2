"""The heatmaps that SEA-NN combines, unless the user names others."""

from typing import Any

GRADIENT_HEATMAPS: dict[str, Any] = {
    "ig": {"class": "IntegratedGradients"},
    "saliency": {"class": "Saliency"},
    "smooth_ig": {"class": "IntegratedGradients", "params": {"noise_draws": 3}},
}


def forward_heatmaps(images: bool) -> dict[str, Any]:
    """For a model whose gradient would mislead. Shapley sampling would take 20,000 rows an image."""
    second = {"occlusion": {"class": "Occlusion"}} if images else {"shapley": {"class": "ShapleyValueSampling"}}
    return {"ablation": {"class": "FeatureAblation"}, **second}
