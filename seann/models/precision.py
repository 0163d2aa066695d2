"""A model in bfloat16, for searches that need the direction of a gradient and not its digits."""

import copy
from contextlib import suppress

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from seann.features.values import ValueSpace
from seann.models.numerics import is_large
from seann.models.outputs import home_of
from seann.models.predictor import Predictor

CHECK_ROWS = 2  # that `holds` takes for a sample
_MOST_ROUNDING = 0.02  # of a sample's values, as a share of their spread
_MOST_ERROR = 0.5  # of the target's log-odds
_LEAST_COSINE = 0.7  # between the features' gradients. A search averages dozens of them


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def can_pay(model: Predictor, like: Tensor) -> bool:
    """A regression's small changes would be rounded away."""
    home = home_of(model.network, like)
    suits = is_large(like) and model.findings.plain_gradient and model.task != "regression"
    return suits and home is not like and has_bfloat16(home.device)


def halved(model: Predictor, like: Tensor) -> Predictor | None:
    """A copy in bfloat16, if that can pay."""
    if not can_pay(model, like):
        return None
    network = model.fast(like).network
    # Cast while copying, so that the weights are never held twice in single precision.
    floats = (weight for weight in network.parameters() if weight.is_floating_point())
    cast = {id(weight): torch.nn.Parameter(weight.bfloat16(), requires_grad=False) for weight in floats}
    return model.around(copy.deepcopy(network, cast).bfloat16())


def holds(model: Predictor, rough: Predictor, features: ValueSpace, inputs: Tensor, labels: Tensor) -> Tensor:
    """(N,): whether `rough` gives each sample nearly the model's log-odds, and gradient by feature."""
    flat = inputs.flatten(1)
    keeps_detail = (flat - flat.bfloat16()).std(1) <= _MOST_ROUNDING * flat.std(1)
    odds, slopes = _response(model.fast(inputs), features, inputs, labels)
    with suppress(Exception):  # such as a model that mixes in a constant of single precision
        rough_odds, rough_slopes = _response(rough, features, inputs, labels)
        aligned = cosine_similarity(slopes, rough_slopes, eps=1e-30) > _LEAST_COSINE
        return keeps_detail & aligned & ((odds - rough_odds).abs() < _MOST_ERROR)
    return torch.zeros_like(labels, dtype=torch.bool)


@torch.enable_grad()
def _response(model: Predictor, features: ValueSpace, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    tracked = inputs.clone().requires_grad_()
    odds = model.log_odds(model(tracked), labels)
    slopes = torch.autograd.grad(odds.sum(), tracked)[0]
    return odds.detach(), features.total(slopes * (inputs - features.baseline(inputs)))
