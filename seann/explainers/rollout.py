"""Attention rollout (Abnar and Zuidema, 2020): how much of each patch reaches the tokens that the head reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torch.overrides import TorchFunctionMode

from seann.basics.errors import InputError
from seann.explainers.base import GeneralExplainer
from seann.explainers.layouts import ALIGNED, LINEAR_MODES, Layout, alignment, layouts_of, probes_for


class _Attention(NamedTuple):
    """One layer's. Each tensor has samples first, and then tokens."""

    weights: Tensor  # (N, T, T), the mean over the heads
    queries: Tensor  # (N, T, ...)
    output: Tensor  # as the model has it
    token_axis: int  # of `output`


class _Recorder(TorchFunctionMode):
    """Sees torch's two attention functions, and a softmax over pairs of tokens."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: list[_Attention] = []

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "multi_head_attention_forward":
            output, weights = func(*args, **kwargs | {"need_weights": True, "average_attn_weights": True})
            self.layers.append(_Attention(weights, args[0].transpose(0, 1), output, 0))
            return output, weights
        result = func(*args, **kwargs)
        if name == "scaled_dot_product_attention" and len(args) >= 3 and args[0].ndim == 4:
            # Attending to the identity matrix gives the weights, with whatever scale and mask the model has.
            queries, keys, _, *rest = args
            identity = torch.eye(keys.shape[2]).to(keys).expand(*keys.shape[:2], -1, -1)
            weights = func(queries.detach(), keys.detach(), identity, *rest, **kwargs)
            self.layers.append(_Attention(weights.mean(1), queries.transpose(1, 2), result, 2))
        elif name == "softmax" and result.ndim == 4:
            self.layers.append(_Attention(result.mean(1), args[0].transpose(1, 2), result, 2))
        return result


class AttentionRollout(GeneralExplainer):
    """For transformers in which every layer attends over all tokens. The map doesn't depend on the target."""

    needs = ("places", "gradients")
    batched = True
    _found: tuple[Layout, Tensor] | None = None  # how tokens lie over the input, and those that the head reads

    @torch.enable_grad()
    def prepare(self, inputs: Tensor) -> None:
        if self._found is not None:
            return
        rows = self.model.findings.reading.fewest_rows
        passes = [
            self._attention(probe[None].requires_grad_(not place)) for place, probe in enumerate(probes_for(inputs))
        ]
        logits, layers = passes[0]
        tokens = layers[0].weights.shape[1] if layers else 0
        if not layers or any(layer.weights.shape != (rows, tokens, tokens) for layer in layers):
            has = "attends within windows, or over changing tokens" if layers else "shows no attention"
            raise InputError(f"rollout needs attention over all tokens, and the model {has}. Use LayerGradCam")
        queries = [own[0].queries.detach().flatten(2) for _, own in passes]
        layouts = [
            own for own in layouts_of(queries[0].shape, inputs.shape[2:], rows) if own.of_tokens and own.channels_last
        ]
        alignments = {layout: alignment(layout, queries) for layout in layouts}
        if max(alignments.values(), default=0) <= ALIGNED:
            raise InputError("the model's tokens don't lie over the input as a grid. Use IntegratedGradients")
        (slopes,) = torch.autograd.grad(logits.square().sum(), layers[-1].output)
        is_read = slopes.movedim(layers[-1].token_axis, 0).flatten(1).any(1)
        self._found = max(alignments, key=alignments.__getitem__), is_read

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        self.prepare(x_in)
        return self.model.in_groups(self._rolled_out, 1, x_in)

    @torch.no_grad()
    def _rolled_out(self, inputs: Tensor) -> Tensor:
        assert self._found is not None
        layout, is_read = self._found
        reach = (is_read / is_read.sum()).to(inputs).expand(len(inputs), 1, -1)
        for layer in reversed(self._attention(inputs)[1]):
            reach = (reach + reach @ layer.weights[: len(inputs)].to(inputs)) / 2  # half goes round by the residual
        mode = LINEAR_MODES[len(layout.cells)]
        return interpolate(layout.grid(reach.mT), inputs.shape[2:], mode=mode)

    def _attention(self, inputs: Tensor) -> tuple[Tensor, list[_Attention]]:
        with _Recorder() as recorder:
            logits = self.model(inputs)
        return logits, recorder.layers
