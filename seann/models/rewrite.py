"""Rewrite a copy of a frozen network into a faster one with the same values and input gradients."""

import copy
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from seann.features.space import FeatureSpace
from seann.models.check import Findings
from seann.models.outputs import home_of

_CHANNELS_LAST = {nn.Conv2d: torch.channels_last, nn.Conv3d: torch.channels_last_3d}
_CONVOLUTIONS = {nn.Conv1d: nn.BatchNorm1d, nn.Conv2d: nn.BatchNorm2d, nn.Conv3d: nn.BatchNorm3d}  # and their norms
_MAX_POOLS = (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d)


class ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module, order: torch.memory_format) -> None:
        super().__init__()
        self.network, self.order = _copy_layers(network).to(memory_format=order), order  # type: ignore[call-overload]

    def forward(self, inputs: Tensor) -> Any:
        return self.network(inputs.to(memory_format=self.order))


def rewritten(network: nn.Module, like: Tensor, features: FeatureSpace, findings: Findings) -> nn.Module:
    """Apply each rewrite that `network` allows and that keeps its logits and its gradient on inputs `like` these."""
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    if features.is_coded or any(getattr(layer, kind) for layer in network.modules() for kind in hooks):
        return network
    rewrites: list[Any] = []
    home = home_of(network, like)
    convolutions = [kind for kind in _CONVOLUTIONS if any(isinstance(layer, kind) for layer in network.modules())]
    if features.small_rows:
        # Other rounding could put a value on the other side of a threshold, so not for a model that has any.
        rewrites = [_in_double] * (findings.plain_gradient and home is not like and home.is_cpu)
    elif convolutions:
        # A traced graph has no `no_grad` blocks and no backward of its own, even where a probe wouldn't miss them.
        rewrites = [fused] * findings.plain_gradient
        rewrites += [
            partial(ChannelsLast, order=order) for kind, order in _CHANNELS_LAST.items() if kind in convolutions
        ]
    if not rewrites:
        return network
    probe = _probe(like)
    with suppress(Exception):
        expected = _behaviour(network, probe, findings)
        for rewrite in rewrites:
            # Tracing fails on control flow, and channels-last on `view`. Such a model runs as it is.
            with suppress(Exception), torch.no_grad():
                candidate = rewrite(network)
                if _agree(_behaviour(candidate, probe, findings), expected):
                    network = candidate
    return network


def behaves_alike(candidate: nn.Module, network: nn.Module, like: Tensor, findings: Findings) -> bool:
    return _agree(*(_behaviour(own, _probe(like), findings) for own in (candidate, network)))


def _probe(like: Tensor) -> Tensor:
    """Noise, so that a choice doesn't depend on the samples, and no ties in a max-pool blur the comparison."""
    return torch.rand(1, *like.shape[1:], generator=torch.Generator().manual_seed(0)).to(like)


def _behaviour(network: nn.Module, probe: Tensor, findings: Findings) -> tuple[Tensor, Tensor]:
    """The logits of a probe, and a gradient in which every output has a part."""
    inputs = probe.clone().requires_grad_(findings.gradient_fault is None)
    with torch.enable_grad():
        logits = findings.reading.logits(network, inputs)
        # One number, since torch imports SymPy to check `grad_outputs`.
        total = (logits * torch.linspace(-1, 2, logits.shape[1]).to(logits)).sum()
    slopes = torch.autograd.grad(total, inputs)[0] if inputs.requires_grad else torch.zeros_like(probe)
    return logits.detach(), slopes


def _agree(found: tuple[Tensor, Tensor], expected: tuple[Tensor, Tensor]) -> bool:
    (logits, slopes), (true_logits, true_slopes) = found, expected
    same_logits = (logits - true_logits).abs().max() <= 1e-4 * true_logits.abs().max()
    # Rounding flips the odd ReLU, which moves the gradient more than it moves the logits.
    return bool(same_logits and (slopes - true_slopes).norm() <= 2e-2 * true_slopes.norm())


def _in_double(network: nn.Module) -> nn.Module:
    """Cheap for a table. Rounded back to single precision, a row's logits are then the same in any batch."""
    return copy.deepcopy(network).double()


def _copy_layers(network: nn.Module) -> nn.Module:
    """A copy that shares its matrices, which no rewrite alters, so that a transformer isn't held twice."""
    return copy.deepcopy(network, {id(p): p for p in network.parameters() if p.ndim == 2})


def fused(network: nn.Module) -> fx.GraphModule:
    """Drop idle layers, and merge each pair of layers that `_merged` can."""
    traced = fx.symbolic_trace(_copy_layers(network))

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
    if kinds in _CONVOLUTIONS.items() and second.running_mean is not None:
        return fuse_conv_bn_eval(first, second)
    if type(first) is nn.ReLU and type(second) in _MAX_POOLS and not second.return_indices:
        return nn.Sequential(second, nn.ReLU())  # the two commute, and pooling first leaves less to rectify
    if kinds == (nn.Linear, nn.Linear) and second.out_features <= first.out_features:
        merged = copy.deepcopy(second)
        merged.in_features = first.in_features
        merged.weight = nn.Parameter(second.weight @ first.weight, requires_grad=False)
        merged.bias = nn.Parameter(second(first(first.weight.new_zeros(first.in_features))), requires_grad=False)
        return merged
    return None
