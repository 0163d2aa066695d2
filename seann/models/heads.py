"""A network's last layers: those that make its outputs, whatever order it declares them in."""

import math
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from seann.basics.errors import InputError
from seann.models.outputs import Reading

Head = nn.Linear | nn.Conv1d | nn.Conv2d | nn.Conv3d


def heads_of(network: nn.Module, reading: Reading, example: Tensor) -> list[Head]:
    """The linear layers and convolutions from which the output is reached without passing another.

    `wide(x) + deep(x)` has two, and so has a distilled transformer. A network that ends in other weights has none.
    """
    made: list[tuple[Head, Tensor]] = []

    def cut(layer: Any, _: Any, output: Tensor) -> Tensor:
        made.append((layer, output.detach().requires_grad_()))  # no gradient gets past it, to an earlier layer
        return made[-1][1].clone()

    with ExitStack() as hooks, torch.enable_grad():
        for layer in network.modules():
            if isinstance(layer, Head):
                hooks.enter_context(layer.register_forward_hook(cut))
        output = reading.output(network.eval(), example)
        total = output.sum()
    if not made or not output.requires_grad:
        return []
    slopes = torch.autograd.grad(total, [leaf for _, leaf in made], allow_unused=True)
    reached = dict.fromkeys(layer for (layer, _), slope in zip(made, slopes, strict=True) if slope is not None)
    return list(reached) if all(len(layer.weight) == output.shape[1] for layer in reached) else []


def resize(head: Head, outputs: int, bias: bool = True) -> None:
    """Give a layer `outputs` fresh units, in place."""
    if isinstance(head, nn.Linear):
        fresh: Head = nn.Linear(head.in_features, outputs, bias)
        head.out_features = outputs
    else:
        kind: Any = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[len(head.kernel_size) - 1]
        fresh = kind(head.in_channels, outputs, head.kernel_size, bias=bias)
        head.out_channels = outputs
    fresh.to(head.weight)
    head.weight, head.bias = fresh.weight, fresh.bias


def is_headless(network: nn.Module) -> bool:
    """Whether timm has built it to return features, as it does DINOv2."""
    return hasattr(network, "reset_classifier") and getattr(network, "num_classes", None) == 0


def renew(network: Any, outputs: int, reading: Reading, example: Tensor) -> None:
    """Give a network `outputs` fresh outputs, in place."""
    if is_headless(network):
        network.reset_classifier(outputs)
    heads = heads_of(network, reading, example)
    if not heads:
        raise InputError(
            f"it needs {outputs} new output(s), but doesn't end in a linear layer or a convolution that we could "
            "replace. Build it with that many, and train it from scratch or load weights that fit"
        )
    for head in heads:
        resize(head, outputs)


@torch.no_grad()
def share_of(head: Any, network: nn.Module, reading: Reading, example: Tensor) -> Tensor:
    """How much of a head's output reaches the network's: all of it, or half where two heads are averaged."""
    before, bias = reading.logits(network, example), head.bias.clone()
    step = 2.0 ** math.ceil(math.log2(1 + float(before.abs().max())))  # large enough to show in single precision
    head.bias += step
    change = (reading.logits(network, example) - before)[0] / step
    head.bias.copy_(bias)
    return (change[-len(bias) :] * (len(change) / len(bias))).round(decimals=4)  # one logit is read as two halves
