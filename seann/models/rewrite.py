"""Rewrite a copy of a frozen network into a faster one with the same values and input gradients."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval


class ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, inputs: Tensor) -> Any:
        return self.network(inputs.to(memory_format=torch.channels_last))


def rewritten(network: nn.Module, like: Tensor, logits: Callable[[nn.Module, Tensor], Tensor]) -> nn.Module:
    """Apply each rewrite that `network` allows and that leaves its logits as they were on inputs `like` these."""
    convolutions = sum(isinstance(module, nn.Conv2d) for module in network.modules())
    if convolutions == 0 or any(m._forward_hooks or m._forward_pre_hooks for m in network.modules()):
        return network
    probe = torch.rand(2, *like.shape[1:], generator=torch.Generator().manual_seed(0)).to(like)
    with torch.no_grad():
        expected = logits(network, probe)
        for rewrite in (_fused, ChannelsLast):
            # Tracing fails on control flow, and channels-last on `view`. Such a model runs as it is.
            with suppress(Exception):
                candidate = rewrite(_copy_layers(network))
                if (logits(candidate, probe) - expected).abs().max() <= 1e-4 * expected.abs().max():
                    network = candidate
    return network


def _copy_layers(network: nn.Module) -> nn.Module:
    """A copy that shares its matrices, which no rewrite alters, so that a transformer isn't held twice."""
    return copy.deepcopy(network, {id(p): p for p in network.parameters() if p.ndim == 2})


def _fused(network: nn.Module) -> nn.Module:
    """Drop idle layers, and merge each pair of layers that `_merged` can."""
    traced = fx.symbolic_trace(network)

    def layer(node: Any) -> nn.Module | None:
        is_layer = isinstance(node, fx.Node) and node.op == "call_module" and len(node.args) == 1
        return traced.get_submodule(node.target) if is_layer else None

    for node in list(traced.graph.nodes):
        if layer(node) is None:
            continue
        before = node.args[0]
        if type(layer(node)) not in (nn.Dropout, nn.Dropout2d, nn.Identity):
            merged = _merged(layer(before), layer(node))
            if merged is None or len(before.users) > 1:
                continue
            before.target = f"merged_{node.name}"  # a new name: the old layer may be used elsewhere too
            traced.add_submodule(before.target, merged)
        node.replace_all_uses_with(before)
        traced.graph.erase_node(node)
    traced.delete_all_unused_submodules()
    traced.recompile()
    return traced


def _merged(first: Any, second: Any) -> nn.Module | None:
    kinds = type(first), type(second)
    if kinds == (nn.Conv2d, nn.BatchNorm2d) and second.running_mean is not None:
        return fuse_conv_bn_eval(first, second)
    if kinds == (nn.ReLU, nn.MaxPool2d) and not second.return_indices:
        return nn.Sequential(second, nn.ReLU())  # the two commute, and pooling first leaves less to rectify
    if kinds == (nn.Linear, nn.Linear) and second.out_features <= first.out_features:
        merged = copy.deepcopy(second)
        merged.in_features = first.in_features
        merged.weight = nn.Parameter(second.weight @ first.weight, requires_grad=False)
        merged.bias = nn.Parameter(second(first(first.weight.new_zeros(first.in_features))), requires_grad=False)
        return merged
    return None
