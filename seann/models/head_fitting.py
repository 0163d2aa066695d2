"""Fit a network's new heads to its frozen features."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm
lazy from sklearn.linear_model import LogisticRegression, Ridge

from seann.basics.errors import InputError
from seann.models.heads import Head, heads_of, share_of
from seann.models.outputs import Reading
from seann.models.training import Loader


@torch.no_grad()
def train_head(network: nn.Module, load: Loader, targets: Tensor, reading: Reading) -> None:
    """Pass each sample once, keep what enters the heads, and fit those by scikit-learn."""
    example = load(np.arange(2))
    heads = heads_of(network, reading, example)
    features = _features(network, heads, reading, example)
    trial = torch.randn(len(heads[0].weight), features.shape[1], dtype=torch.float64) / (features.norm() + 1e-30)
    if not _install(trial, -trial.new_ones(len(trial)), heads, network, reading, example):
        raise InputError("its output isn't linear in its last layer, so `train: head` can't fit it; use `train: all`")
    parts = tqdm(torch.arange(len(targets)).split(16), "features")
    features = torch.cat([_features(network, heads, reading, load(rows.numpy())) for rows in parts])
    centre = features.mean(0)
    spread = (features - centre).std().clamp(min=1e-30)
    weight, bias = _fit(((features - centre) / spread).numpy(), targets.cpu().numpy(), reading)
    weight = weight / spread
    bias = bias - weight @ centre
    if len(weight) < len(trial):  # for two classes scikit-learn fits one logit
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    _install(weight, bias, heads, network, reading, example)


def _features(network: nn.Module, heads: list[Head], reading: Reading, inputs: Tensor) -> Tensor:
    """(N, features): what enters each head, averaged over the places that it is applied at."""
    entering: dict[nn.Module, Tensor] = {}

    def keep(head: nn.Module, arguments: Any) -> None:
        given = arguments[0] if isinstance(head, nn.Linear) else arguments[0].movedim(1, -1)
        entering[head] = given.reshape(max(len(inputs), reading.fewest_rows), -1, given.shape[-1]).mean(1)

    with ExitStack() as hooks:
        for head in heads:
            hooks.enter_context(head.register_forward_pre_hook(keep))
        reading.output(network, inputs)
    return torch.cat([entering[head] for head in heads], 1)[: len(inputs)].double().cpu()


def _fit(features: np.ndarray, targets: np.ndarray, reading: Reading) -> tuple[Tensor, Tensor]:
    columns = [targets] if reading.task == "classification" else targets.T
    fits = [
        (Ridge() if reading.task == "regression" else LogisticRegression(alpha=10, max_iter=1000)).fit(features, column)
        for column in columns
    ]
    weight, bias = np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])
    return torch.from_numpy(weight), torch.from_numpy(bias)


def _install(
    weight: Tensor, bias: Tensor, heads: list[Any], network: nn.Module, reading: Reading, example: Tensor
) -> bool:
    """Make the network's logits `features @ weight.T + bias`. Returns whether they are."""
    if any(head.weight[0].numel() != head.weight.shape[1] for head in heads):  # a kernel wider than one place
        return False
    for head in heads:
        head.weight.zero_()
        head.bias.zero_()
    shares = [share_of(head, network, reading, example)[:, None].cpu() for head in heads]
    for head, share, part in zip(heads, shares, weight.split([h.weight.shape[1] for h in heads], 1), strict=True):
        head.weight.copy_((part / share).view_as(head.weight))
        head.bias.copy_(bias / share[:, 0] / len(heads))
    wanted = _features(network, heads, reading, example) @ weight.T + bias
    found = reading.logits(network, example).cpu()
    found = found if found.shape == wanted.shape else 2 * found[:, 1:]
    return bool(((found - wanted).abs() <= 1e-3 * (1 + wanted.abs())).all())
