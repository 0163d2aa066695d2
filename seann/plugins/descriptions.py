"""What each method and metric is, for a reader of the report."""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from seann.basics.spelling import spelled


class About(NamedTuple):
    title: str
    description: str
    settings: str = ""  # of one entry of a config


METHODS = {
    "Saliency": About("Saliency", "The gradient of the model's output with respect to the input."),
    "InputXGradient": About("Input × gradient", "Each input value times the gradient at it."),
    "IntegratedGradients": About(
        "Integrated gradients", "The gradient, summed along the straight path from an empty input to the sample."
    ),
    "DeepLift": About("DeepLIFT", "Hands the output's change from an empty input back through the layers."),
    "GradientShap": About("Gradient SHAP", "The mean gradient at random points between baselines and the sample."),
    "GuidedBackprop": About("Guided backpropagation", "The gradient, with its negative part dropped at each ReLU."),
    "Deconvolution": About("Deconvolution", "Passes only positive signals back, whether or not a unit was active."),
    "GuidedGradCam": About("Guided Grad-CAM", "Guided backpropagation times Grad-CAM."),
    "LayerGradCam": About("Grad-CAM", "A late layer's channels, each weighted by its mean gradient."),
    "Occlusion": About("Occlusion", "How far the output falls under a sliding window that removes features."),
    "FeatureAblation": About("Ablation", "How far the output falls when each feature is removed alone."),
    "Lime": About("LIME", "The weights of a linear model, fitted to the outputs on random subsets of the features."),
    "KernelShap": About("Kernel SHAP", "Shapley values, estimated by a weighted regression on random subsets."),
    "ShapleyValueSampling": About("Shapley sampling", "What each feature adds to the output, over random orders."),
    "Random": About("Random control", "Noise. It never asks the model, so a useful method should beat it."),
    "Centre": About("Centre control", "A bump in the middle of the input. It never asks the model."),
    "Edges": About("Edge control", "The input's own edges. It never asks the model."),
    "RISE": About("RISE", "The mean prediction over the random smooth masks that show each place."),
    "ExtremalPerturbation": About(
        "Extremal perturbation", "The smooth masks of a few fixed areas that keep the prediction highest."
    ),
    "LRP": About("Relevance propagation", "Shares the output out among each layer's inputs, down to the first."),
    "AttentionRollout": About("Attention rollout", "Attention, multiplied through the layers. It ignores the class."),
    "Shapley": About("Shapley values", "Each feature's fair share of the prediction, beyond the background's mean."),
    "TreeSHAP": About("TreeSHAP", "Shapley values that are read off the model's trees."),
    "FittedDSF": About(
        "Fitted DSF",
        "Fits a submodular function to the model, so that features which repeat each other all get credit.",
    ),
    "GreedySearch": About("Greedy search", "Adds, one at a time, the region that does most for the prediction."),
    "Imported": About("Imported maps", "Maps that were made elsewhere, and read from a file."),
    "SEA": About("SEA-NN", "Fits a submodular function to several maps, and gives each feature its marginal gain."),
    "ProbedSEA": About(
        "Probed SEA-NN", "Corrects its input maps by asking the model what it needs, and what is enough."
    ),
    "Mean": About("Mean of maps", "The average of its input maps, each scaled to its own range."),
    "Variance": About("Variance-weighted mean", "The average of its input maps, lowered where they disagree."),
    "Optimised": About("Optimised mix", "For each sample, the mix of its input maps with the lowest infidelity."),
}
METRICS = {
    "deletion": About("Deletion", "How much of the prediction is left, on average, as the best features are removed."),
    "insertion": About(
        "Insertion", "How much of the prediction is back, on average, as the best features are restored."
    ),
    "road": About("Remove and debias", "Deletion in which neighbours fill each gap, so that its shape tells nothing."),
    "aupc": About(
        "Area under the perturbation curve",
        "The paper's score: how much of the prediction is left as the best windows are filled with noise.",
    ),
    "comprehensiveness": About("Comprehensiveness", "How far the prediction falls without the best features."),
    "sufficiency": About("Sufficiency", "How far the prediction falls with only the best features."),
    "auc_tp": About(
        "Agreement under deletion", "How long the model keeps its answer as the best features are removed."
    ),
    "monotonicity": About("Monotonicity", "How often a restored feature adds no more than the one before it."),
    "faithfulness_correlation": About(
        "Faithfulness correlation", "How well the values of random subsets track what removing them does."
    ),
    "infidelity": About("Infidelity", "The squared error of the map as a forecast of what random removals do."),
    "sensitivity": About("Sensitivity", "How far the map changes when slight noise is added to the input."),
    "randomisation": About("Randomisation", "How alike the map stays when the model's weights are drawn at random."),
    "mosaic": About("Mosaic", "The share of the map on the right tile, among pictures of four classes."),
    "complexity": About("Complexity", "The entropy of the map's values. It judges the shape alone, and not the truth."),
    "sparseness": About("Sparseness", "How much of the map lies on few features. It judges the shape alone."),
    "pointing_game": About("Pointing game", "Whether the best feature lies in the data's own mask."),
    "relevance_mass": About("Relevance mass", "The share of the map that lies in the data's own mask."),
    "jaccard": About("Jaccard index", "The overlap of the data's own mask and an equally large top of the map."),
    "mask_auc": About("Mask AUC", "The chance that a place in the data's own mask ranks above one outside it."),
}


def of_method(plugin: str, cls: type, params: Mapping[str, Any], inputs: Sequence[str]) -> About:
    about = METHODS.get(spelled(plugin, METHODS)) or _of_plugin(cls, cls.__name__)
    if params.get("noise_draws") and ":" not in plugin:
        about = About(f"{about.title}, smoothed", f"{about.description} It is averaged over noisy copies.")
    return about._replace(settings=_listed(({"of": ", ".join(inputs)} if inputs else {}) | dict(params)))


def of_metric(cls: type, function: str, params: Mapping[str, Any]) -> About:
    """`function` is the name of the class's method. A class may have several, so its docstring goes first."""
    name = function.removeprefix("get_")
    if cls.__module__.startswith("seann."):
        about = METRICS[name]
        about = about._replace(title=f"{about.title}, by {params['fill']}") if "fill" in params else about
    else:
        about = _of_plugin(cls, name.replace("_", " ").capitalize(), getattr(cls, function).__doc__)
    return about._replace(settings=_listed(params))


def _of_plugin(cls: type, name: str, description: str | None = None) -> About:
    text = description or getattr(cls, "description", "") or cls.__doc__ or "A plugin without a description."
    first_paragraph = inspect.cleandoc(str(text)).partition("\n\n")[0]
    return About(str(getattr(cls, "title", "") or name), textwrap.shorten(first_paragraph, 600))


def _listed(params: Mapping[str, Any]) -> str:
    return textwrap.shorten("; ".join(f"{key}: {value}" for key, value in params.items()), 400)
