"""The heatmaps that the API's ensembles get, unless the user names others."""

from contextlib import suppress

from torch import Tensor

from seann.basics.errors import InputError
from seann.config.heatmaps import GRADIENT_HEATMAPS, forward_heatmaps
from seann.config.sections import ExplainerEntry
from seann.explainers.methods import Method, Methods
from seann.models.plugin import Context, Obstacles, obstacles
from seann.models.predictor import Predictor


def add_papers_heatmaps(methods: Methods, inputs: Tensor) -> None:
    """Or two that need no gradient, where the model's would mislead."""
    lacking = _lacking(methods.model, methods.context)
    entries = forward_heatmaps("places" not in lacking) if "gradients" in lacking else GRADIENT_HEATMAPS
    methods.entries |= {name: ExplainerEntry(**entry) for name, entry in entries.items()}


def add_cheapest_heatmap(methods: Methods, inputs: Tensor) -> None:
    """For probing to start from: Grad-CAM, if the model has a layer for it."""
    lacking = _lacking(methods.model, methods.context)
    if lacking.keys() & {"gradients", "values"}:
        methods.entries["start"] = _entry("FeatureAblation" if "places" in lacking else "Occlusion")
        return
    methods.entries["start"] = _entry("InputXGradient")
    with suppress(InputError):
        grad_cam = Method("start", _entry("LayerGradCam"), methods.model, methods.context)
        grad_cam.prepare(inputs)
        methods.entries["start"], methods.built["start"] = _entry("LayerGradCam"), grad_cam


def _entry(name: str) -> ExplainerEntry:
    return ExplainerEntry.model_validate({"class": name})


def _lacking(model: Predictor, context: Context) -> Obstacles:
    assert context.features is not None
    return obstacles(model, context.features)
