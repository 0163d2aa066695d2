"""DeepLift, and the copy of a model that methods which hook into activations need."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from captum.attr import DeepLift
from captum.attr._core.deep_lift import SUPPORTED_NON_LINEAR
from torch import Tensor, nn

from seann.errors import InputError
from seann.models.predictor import Predictor, pick


class TakingTurns(nn.Module):
    """Stands in for an activation that one forward pass calls several times: one copy for each call."""

    def __init__(self, activation: nn.Module, uses: int) -> None:
        super().__init__()
        self.copies = nn.ModuleList(copy.deepcopy(activation) for _ in range(uses))
        self.turn = -1

    def forward(self, inputs: Tensor) -> Tensor:
        self.turn = (self.turn + 1) % len(self.copies)
        return self.copies[self.turn](inputs)


def with_plain_relus(model: Predictor, inputs: Tensor) -> Predictor:
    """A copy with the same logits in which no activation works in place or is called twice."""
    network = copy.deepcopy(model.network, {id(p): p for p in model.network.parameters()})
    uses = {module: 0 for module in network.modules() if type(module) in SUPPORTED_NON_LINEAR}

    def count(module: nn.Module, _: Any) -> None:
        uses[module] += 1

    hooks = [module.register_forward_pre_hook(count) for module in uses]
    with torch.no_grad():
        expected = model.logits(network, inputs[:1])
        for hook, module in zip(hooks, uses, strict=True):
            hook.remove()
            module.inplace = False  # type: ignore[assignment]
        shared = {module: TakingTurns(module, times) for module, times in uses.items() if times > 1}
        for parent in list(network.modules()):
            for name, child in parent._modules.items():
                parent._modules[name] = shared.get(child, child)  # type: ignore[arg-type]
        if not torch.allclose(model.logits(network, inputs[:1]), expected, atol=1e-5):
            raise InputError("the model relies on an in-place activation whose result it discards")
    return model.around(network)


def attributor(model: Predictor, like: Tensor) -> Callable[..., Tensor]:
    plain = with_plain_relus(model, like)
    plain.row_limit = max(2, model.budget(like))  # Captum's hooks need an input and its baseline in one pass

    def attribute(inputs: Tensor, target: Tensor, baselines: Any = 0.0, **options: Any) -> Tensor:
        baselines = torch.zeros_like(inputs) + baselines
        maps = DeepLift(plain).attribute(inputs, baselines, target=target, **options).detach()
        with torch.no_grad():
            change = pick(plain(inputs) - plain(baselines), target)
        error = (maps.flatten(1).sum(1) - change).abs()
        if (error > 1e-3 * (change.abs() + maps.flatten(1).norm(dim=1)) + 1e-5).any():
            raise InputError(
                f"DeepLift's map misses the change in the logit by {error.max():.3g}. The model has a non-linearity "
                "that DeepLift has no rule for, such as a functional ReLU, a GELU, a layer norm or attention. "
                "Use nn.ReLU modules, or IntegratedGradients"
            )
        return maps

    return attribute
