"""Layer-wise relevance propagation (Bach et al., 2015), by zennit's rules.

zennit hooks modules, and passes over a function in silence: a residual `+` would hand both branches all of the
relevance. So the network is traced, and each step becomes a module of its own that has a rule, or is refused.
"""

import copy
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, fx, nn
from zennit import composites, rules, types
from zennit.layer import Sum

from seann.basics.errors import InputError
from seann.explainers.base import GeneralExplainer
from seann.models.predictor import Predictor, pick
from seann.models.rewrite import behaves_alike, fused
from seann.models.wrapping import Function

_ACTIVATIONS = {"relu", "relu6", "hardtanh", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "hardswish", "tanh"}
_ACTIVATIONS |= {"sigmoid", "softmax", "log_softmax"}
_AVERAGES = {"mean", "sum", *(f"{kind}avg_pool{axes}d" for kind in ("", "adaptive_") for axes in (1, 2, 3))}
# These only move values, so their plain gradient moves relevance rightly.
_MOVES = {"flatten", "view", "reshape", "squeeze", "unsqueeze", "permute", "transpose", "contiguous", "cat", "chunk"}
_MOVES |= {"getitem", "pad", "dropout", "max_pool1d", "max_pool2d", "max_pool3d"}
_MOVING_LAYERS = (types.MaxPool, nn.Flatten, nn.Unflatten, nn.ZeroPad2d, nn.modules.dropout._DropoutNd, nn.Identity)
_RULED_LAYERS = (types.Linear, types.Activation, types.AvgPool, types.BatchNorm, nn.Mish, nn.Softmax, nn.LogSoftmax)


class _Activation(Function):
    pass


class _Average(Function):
    pass


class LRP(GeneralExplainer):
    """zennit's `EpsilonPlusFlat`: the flat rule first, z+ for convolutions, and epsilon for dense layers."""

    needs = ("places", "gradients")
    batched = True
    _ruled: Predictor | None = None

    def prepare(self, inputs: Tensor) -> None:
        if self._ruled is None:
            network = _with_a_rule_at_each_step(self.model.network)
            if not behaves_alike(network, self.model.network, inputs, self.model.findings):
                raise _refusal("behaves differently once it is traced")
            self._ruled = self.model.around(network)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        self.prepare(x_in)
        return self.model.in_groups(self._relevance, 1, x_in, self.labels(x_in, kwargs))

    @torch.enable_grad()
    def _relevance(self, inputs: Tensor, labels: Tensor) -> Tensor:
        assert self._ruled is not None
        own = [((_Activation, nn.Mish), rules.Pass()), (_Average, rules.Norm())]
        with composites.EpsilonPlusFlat(layer_map=own).context(self._ruled.network):
            logits = pick(self._ruled(inputs.requires_grad_()), labels)
            # The relevance to share out is the logit itself.
            return torch.autograd.grad((logits * logits.detach()).sum(), inputs)[0]


def _refusal(cause: str) -> InputError:
    return InputError(f"LRP needs a rule for each step, and the model {cause}. Use LayerGradCam or IntegratedGradients")


def _with_a_rule_at_each_step(network: nn.Module) -> fx.GraphModule:
    try:
        traced = fused(_with_norm_layers(fx.symbolic_trace(copy.deepcopy(network))))
    except Exception as error:
        raise _refusal(f"can't be traced ({type(error).__name__})") from None
    steps, graph = nn.ModuleDict(), traced.graph  # in the order of the pass, since zennit's first layer is the first
    values = set(graph.find_nodes(op="placeholder"))  # the nodes that carry the input on, and not just its shape
    for node in list(graph.nodes):
        if node.op == "output" or values.isdisjoint(node.all_input_nodes) or _name(node) in ("size", "dim", "getattr"):
            continue
        values.add(node)
        if (module := _as_module(node, traced)) is not None:
            steps[f"step_{node.name}"] = module
            if isinstance(module, Sum):
                with graph.inserting_before(node):
                    node.args = (graph.call_function(_side_by_side, node.args),)
            node.op, node.target, node.args, node.kwargs = "call_module", f"step_{node.name}", node.args[:1], {}
    if any(node.op == "get_attr" or (node.op == "call_module" and node not in values) for node in graph.nodes):
        raise _refusal("uses weights outside its layers")
    return fx.GraphModule(steps, graph)


def _name(node: fx.Node) -> str:
    return "" if node.op == "call_module" else str(getattr(node.target, "__name__", node.target))


def _with_norm_layers(traced: fx.GraphModule) -> fx.GraphModule:
    """A subclass of a batch norm, such as timm's, is traced to the function. As a layer, it can be merged."""
    for node in traced.graph.find_nodes(op="call_function", target=nn.functional.batch_norm):
        given = node.normalized_arguments(traced, normalize_to_only_use_kwargs=True).kwargs
        names = ("weight", "bias", "running_mean", "running_var")
        state = {name: attrgetter(given[name].target)(traced) for name in names}
        layer = nn.BatchNorm2d(len(state["weight"]), given["eps"]).to(state["weight"]).eval().requires_grad_(False)
        layer.load_state_dict(state, strict=False)
        traced.add_submodule(f"layer_{node.name}", layer)
        node.op, node.target, node.args, node.kwargs = "call_module", f"layer_{node.name}", (given["input"],), {}
    traced.graph.eliminate_dead_code()
    traced.recompile()
    return traced


def _side_by_side(first: Tensor, second: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(first, second), -1)


def _as_module(node: fx.Node, traced: fx.GraphModule) -> nn.Module | None:
    """None for a function that needs no rule."""
    if node.op == "call_module":
        layer = traced.get_submodule(str(node.target))
        parts = list(layer) if isinstance(layer, nn.Sequential) else [layer]
        has_rules = all(isinstance(part, _RULED_LAYERS + _MOVING_LAYERS) for part in parts)
        if isinstance(layer, nn.MultiheadAttention) or not has_rules:
            raise _refusal(f"has a {type(layer).__name__}")
        if isinstance(layer, types.Linear) and "weight" not in dict(layer.named_parameters(recurse=False)):
            raise _refusal("computes a layer's weights in each pass, out of the rules' reach")
        own: Any = copy.deepcopy(layer)  # a hook holds one call's input, and a layer may be called twice
        if hasattr(own, "inplace"):
            own.inplace = False
        return own
    name = _name(node)
    others = {key: value for key, value in node.kwargs.items() if key != "inplace"}
    function: Any = getattr(Tensor, name) if node.op == "call_method" else node.target
    if name in ("add", "iadd") and len(node.all_input_nodes) == 2 and not others:
        return Sum()
    if name in _ACTIVATIONS | _AVERAGES and len(node.all_input_nodes) == 1:
        rest = node.args[1:]
        return (_Average if name in _AVERAGES else _Activation)(lambda inputs: function(inputs, *rest, **others))
    if name not in _MOVES:
        raise _refusal(f"has the step `{name}`")
    return None
