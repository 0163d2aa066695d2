"""Grad-CAM on convolutional networks and transformers, along any number of axes."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge
from torch.nn.functional import interpolate

from seann.explainers import layers, rules
from seann.explainers.layouts import LINEAR_MODES
from seann.models.predictor import Predictor, pick


def attributor(model: Predictor, like: Tensor, name: str | None, guided: bool, of_input: bool) -> Callable[..., Tensor]:
    """`name` is the layer, and `of_input` takes what goes into it. Without a name, `layers.find` picks one."""
    fine = rules.guided(model, like) if guided else None
    site, layout = layers.find(model, like, name, "input" if of_input else "output")
    places = tuple(range(2, 2 + len(layout.cells)))
    linear = LINEAR_MODES[len(places)]

    def attribute(
        inputs: Tensor,
        target: Tensor,
        interpolate_mode: str | None = None,
        relu_attributions: bool = True,
        attr_dim_summation: bool = True,
        attribute_to_layer_input: bool = False,  # `site` has taken care of it
        grad_kwargs: dict[str, Any] | None = None,
    ) -> Tensor:
        found = _at(site, model, inputs, target, grad_kwargs or {})
        values, slopes = (layout.grid(part)[: len(inputs)].to(inputs) for part in found)
        cam = slopes.mean(places, keepdim=True) * values
        if name is None and relu_attributions:
            # A head that weighs places apart can cancel a channel's mean slope, and with it the whole map. Each cell
            # then keeps its own slope (HiResCAM), which under average pooling is the same thing.
            blank = cam.sum(1, keepdim=True).amax(places, keepdim=True) <= 0
            cam = torch.where(blank, slopes * values, cam)
        cam = cam.sum(1, keepdim=True) if attr_dim_summation else cam
        cam = interpolate(cam.relu() if relu_attributions else cam, inputs.shape[2:], mode=interpolate_mode or linear)
        return cam if fine is None else cam * fine(inputs, target)

    return attribute


@torch.enable_grad()
def _at(site: layers.Site, model: Predictor, inputs: Tensor, target: Tensor, options: Any) -> tuple[Tensor, Tensor]:
    """The site's tensor, and the gradient of the targets' logits there."""
    kept: list[Any] = []

    def keep(seen: layers.Site, tensor: Tensor) -> None:
        if seen == site:
            kept.extend([tensor.detach().clone(), get_gradient_edge(tensor)])

    with layers.watching(model.network, [site.layer], keep):
        logits = model(inputs)
    values, edge = kept
    return values, torch.autograd.grad(pick(logits, target).sum(), [edge], **options)[0]
