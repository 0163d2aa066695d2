"""Grad-CAM on convolutional networks and vision transformers."""

import math
from collections.abc import Callable
from typing import Any

import torch
from captum.attr import GuidedBackprop, LayerGradCam
from torch import Tensor, nn
from torch.nn.functional import interpolate

from seann.errors import InputError
from seann.explainers.deeplift import with_plain_relus
from seann.models.predictor import Predictor
from seann.plugins import hint


def attributor(model: Predictor, like: Tensor, name: str | None, guided: bool) -> Callable[..., Tensor]:
    """`name` is the layer; by default, the last one with a spatial layout that the logits depend on."""
    plain = with_plain_relus(model, like)
    layer, arrange = _find_layer(plain, like[:1], name)

    def attribute(inputs: Tensor, target: Tensor, interpolate_mode: str = "bilinear", **options: Any) -> Tensor:
        if arrange is None:
            cam = LayerGradCam(plain, layer).attribute(inputs, target, **{"relu_attributions": True, **options})
        else:
            # Captum takes the second axis for channels, which on a transformer holds the tokens.
            kept: list[Tensor] = []
            with layer.register_forward_hook(lambda _, __, output: kept.append(output)):
                (slopes,) = torch.autograd.grad(plain(inputs).gather(1, target[:, None]).sum(), kept[0])
            cam = (arrange(slopes).mean((2, 3), keepdim=True) * arrange(kept[0])).sum(1, keepdim=True)
            cam = cam.relu() if options.get("relu_attributions", True) else cam
        cam = interpolate(cam.detach(), inputs.shape[2:], mode=interpolate_mode)
        return cam * GuidedBackprop(plain).attribute(inputs, target) if guided else cam

    return attribute


def _find_layer(model: Predictor, sample: Tensor, name: str | None) -> tuple[nn.Module, Any]:
    layers = dict(model.network.named_modules())
    if name is not None and name not in layers:
        raise InputError(f"the model has no layer {name!r}; {hint(name, list(layers)[-30:])}")
    outputs: list[tuple[nn.Module, Tensor]] = []

    def keep(layer: nn.Module, _: Any, output: Any) -> None:
        if isinstance(output, Tensor) and output.requires_grad and output.ndim in (3, 4):
            outputs.append((layer, output))

    hooks = [layer.register_forward_hook(keep) for key, layer in layers.items() if name in (None, key)]
    with torch.enable_grad():
        logit = model.logits(model.network, sample.detach().requires_grad_()).max()
    for hook in hooks:
        hook.remove()
    slopes = torch.autograd.grad(logit, [output for _, output in outputs], allow_unused=True) if outputs else ()
    for (layer, output), slope in reversed(list(zip(outputs, slopes, strict=True))):
        arrange = _arrangement(output, sample)
        if slope is None or arrange is False or sum(other is layer for other, _ in outputs) > 1:
            continue
        # After a transformer's last attention only the class token reaches the logits.
        if arrange is None or arrange(slope).any():
            return layer, arrange
    where = "no layer of the model has" if name is None else f"layer {name!r} does not have"
    raise InputError(f"{where} a grid of cells or tokens that the logits depend on; name an earlier one in `layer`")


def _arrangement(output: Tensor, sample: Tensor) -> Any:
    """None for (N, C, h, w); a function that gives this layout for tokens; False if there is no grid."""
    height, width = sample.shape[2:]

    def is_grid(rows: int, columns: int) -> bool:
        return rows * columns > 1 and rows <= height and abs(rows * width - columns * height) <= max(height, width)

    if output.ndim == 4:
        if is_grid(*output.shape[2:]):
            return None
        return (lambda x: x.permute(0, 3, 1, 2)) if is_grid(*output.shape[1:3]) else False
    for extra in range(min(9, output.shape[1] - 1)):  # class, distillation and register tokens come first
        patches = output.shape[1] - extra
        rows = round(math.sqrt(patches * height / width))
        if rows and patches % rows == 0 and rows * width == patches // rows * height:
            return lambda x, skip=extra, side=rows: x[:, skip:].transpose(1, 2).unflatten(2, (side, -1))
    return False
