"""Gradient methods on text: they run on its embeddings, and each token's share goes to the words that it lies in."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from seann.features.values import ValueSpace
from seann.models.predictor import Predictor

METHODS = ("Saliency", "InputXGradient", "IntegratedGradients", "GradientShap")


class _Tokens(ValueSpace):
    """Of one text. A removed token's embedding is zero, and special tokens stay as they are."""

    lacks: dict[str, str] = {}
    chunk, limits = 1, None

    def __init__(self, embeddings: Tensor, is_special: Tensor) -> None:
        self.input_shape, self.shape = tuple(embeddings.shape[1:]), (embeddings.shape[1],)
        self._without = embeddings * is_special[:, None]

    def spread(self, values: Tensor) -> Tensor:
        return values[..., None]

    def total(self, values: Tensor) -> Tensor:
        return values.double().sum(2)

    def stand_ins(self, inputs: Tensor) -> Tensor:
        return self._without[None]


def explain(explainer: Any, inputs: Tensor, labels: Tensor) -> Tensor:
    """Maps (N, n), from the `CaptumExplainer` given."""
    model, maps = explainer.model, []
    for text, label in zip(explainer.features(inputs).texts(inputs), labels.split(1), strict=True):
        network, embeddings, token_spans = model.network.network.embedded(text.text)
        tokens, words = (torch.tensor(spans, device=embeddings.device) for spans in (token_spans, text.spans))
        starts, stops = torch.maximum(tokens[:, :1], words[:, 0]), torch.minimum(tokens[:, 1:], words[:, 1])
        overlaps = (stops - starts).clamp(min=0)  # (tokens, words), in characters
        features = _Tokens(embeddings, ~overlaps.any(1))
        inner = copy.copy(explainer)
        inner.model = Predictor(network, model.row_limit or 16, replace(model.findings, gradient_fault=None), features)
        inner.model.meter, inner.context = model.meter, replace(explainer.context, features=features)
        inner.absolute, inner.attributors = True, {}  # a bare gradient's sum over an embedding means nothing
        by_token = features.total(inner.explain(embeddings, label=label))
        maps.append(by_token @ (overlaps / overlaps.sum(1, keepdim=True).clamp(min=1)).double())
    return torch.cat(maps).to(inputs)
