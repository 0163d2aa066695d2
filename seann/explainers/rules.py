"""Methods that change the backward pass at activations: DeepLift, guided backpropagation and deconvolution.

The rules act on torch's functions, not on modules. So they hold alike for a functional, shared or in-place activation.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from captum.attr import DeepLift, Saliency
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from seann.basics.errors import InputError
from seann.models.predictor import Predictor, pick
from seann.models.wrapping import Function

_OTHER_RECTIFIERS = {"relu6", "hardtanh", "leaky_relu", "prelu", "rrelu", "elu", "selu", "celu", "gelu", "silu"}
_OTHER_RECTIFIERS |= {"mish", "hardswish", "softplus"}
_ELEMENTWISE = {"relu", "sigmoid", "hardsigmoid", "tanh", *_OTHER_RECTIFIERS}
_MAX_POOLS = {f"{kind}max_pool{axes}d": axes for kind in ("", "adaptive_") for axes in (1, 2, 3)}
_TINY = 1e-10  # below this change in an input, its plain gradient stands in

# (the function's name, the function of its input alone, that input) -> its output, with the rule's gradient
Rule = Callable[[str, Callable[..., Any], Tensor], Tensor]


class _Applying(TorchFunctionMode):
    def __init__(self, rule: Rule, names: set[str]) -> None:
        super().__init__()
        self.rule, self.names = rule, names

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name.strip("_") not in self.names or not args or not args[0].requires_grad:
            return func(*args, **kwargs)
        given, *rest = args
        in_place = name.endswith("_") or kwargs.get("inplace", False)

        def function(inputs: Tensor, **more: Any) -> Any:
            own = getattr(nn.functional, name.strip("_")) if more else func
            return own(inputs.clone() if in_place else inputs, *rest, **kwargs | more)

        result = self.rule(name.strip("_"), function, given.clone() if in_place else given)
        return given.copy_(result) if in_place else result


def _ruled(model: Predictor, rule: Rule, names: set[str]) -> Predictor:
    """The same logits, with `rule` at each of the functions `names`. It shows Captum no layer to hook."""
    network = model.network

    def forward(inputs: Tensor) -> Any:
        with _Applying(rule, names):
            return network(inputs)

    hidden = Function(forward)
    hidden.register_buffer("home", next(network.parameters(), None))  # tells the device and the precision
    return model.around(hidden)


def _with_slope(values: Tensor, inputs: Tensor, slope: Tensor | float) -> Tensor:
    return values.detach() + slope * (inputs - inputs.detach())


def _change(both: Tensor) -> Tensor:
    """The samples' values, then their baselines' -> their difference, for both halves."""
    samples, baselines = both.detach().chunk(2)
    return torch.cat([samples - baselines] * 2)


def _rescale(name: str, function: Callable[..., Any], inputs: Tensor) -> Tensor:
    """DeepLift's slope: the change in the output over the change in the input."""
    if len(inputs) % 2:
        return function(inputs)
    if name in _MAX_POOLS:
        # A window's change goes to whichever of the two maxima is larger. Its input has changed at least as much.
        outputs, places = function(inputs, return_indices=True)
        own, baselines = places.chunk(2)
        chosen = torch.cat([own, own]).where(_change(outputs) >= 0, torch.cat([baselines, baselines]))
        axes = _MAX_POOLS[name]
        inputs = inputs.flatten(-axes).gather(-1, chosen.flatten(-axes)).view_as(outputs)
    else:
        outputs = function(inputs)
    moved = _change(inputs).abs() > _TINY
    slope = _change(outputs) / _change(inputs).where(moved, 1)
    return _with_slope(outputs, inputs, slope).where(moved, outputs)


def deep_lift(model: Predictor, like: Tensor) -> Callable[..., Tensor]:
    ruled = _ruled(model, _rescale, {*_ELEMENTWISE, *_MAX_POOLS})
    ruled.row_limit = max(2, model.budget(like))  # the rule needs an input and its baseline in one pass

    def by_captum(*given: Tensor, **options: Any) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting forward, backward hooks")  # the user's model gets none
            return DeepLift(ruled).attribute(*given, **options)

    def attribute(inputs: Tensor, target: Tensor, baselines: Tensor, **options: Any) -> Tensor:
        baselines = baselines.expand_as(inputs)
        maps = by_captum(inputs, baselines, target=target).detach()
        with torch.no_grad():
            ends = pick(ruled(inputs), target), pick(ruled(baselines), target)
        change = ends[0] - ends[1]
        error = (maps.flatten(1).sum(1) - change).abs()
        if (error > 1e-3 * (change.abs() + maps.flatten(1).norm(dim=1)) + 1e-5 * (1 + ends[0].abs())).any():
            raise InputError(
                f"DeepLift's map misses the change in the logit by {error.nan_to_num().max():.3g}. The model has a "
                "step that DeepLift has no rule for, such as a layer norm, attention, a product of two branches or "
                "an exported graph. Use IntegratedGradients"
            )
        return by_captum(inputs, baselines, target=target, **options) if options else maps

    return attribute


def guided(model: Predictor, like: Tensor, deconvolve: bool = False) -> Callable[..., Tensor]:
    """Only positive gradients pass a ReLU: where it is on or, to `deconvolve`, everywhere."""
    met: set[str] = set()

    def rule(name: str, function: Callable[..., Any], inputs: Tensor) -> Tensor:
        met.add(name)
        outputs = _with_slope(function(inputs), inputs, 1 if deconvolve else inputs.detach() > 0)
        outputs.register_hook(torch.relu)
        return outputs

    ruled = _ruled(model, rule, {"relu", *_OTHER_RECTIFIERS})
    with torch.enable_grad():
        model.findings.reading.logits(ruled.network, like[:1].detach().requires_grad_())
    if met != {"relu"}:
        has = f"has {', '.join(sorted(met - {'relu'}))}" if met else "shows no ReLU (an exported model hides them)"
        raise InputError(f"this method is defined for ReLU networks, and the model {has}. Use Saliency or LayerGradCam")
    return lambda inputs, target: Saliency(ruled).attribute(inputs, target, abs=False)
