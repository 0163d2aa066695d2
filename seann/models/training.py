"""Train a whole network, or new heads on its features."""

import copy
import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss, one_hot
from tqdm import tqdm

from seann.errors import InputError
from seann.models.heads import Head, heads_of
from seann.models.outputs import Reading

Loader = Callable[[np.ndarray], Tensor]  # places among the training samples -> inputs


def as_targets(labels: Tensor, reading: Reading, outputs: int) -> Tensor:
    """Classes (N,) for a classification, and (N, outputs) for the other tasks."""
    if reading.task == "classification":
        return labels
    return labels.reshape(len(labels), -1) if labels.is_floating_point() else one_hot(labels, outputs).double()


def epochs_of(model: Any, samples: int, from_scratch: bool) -> int:
    """As the config says, or else 5; from scratch, enough for 600 steps."""
    batches = math.ceil(samples / model.batch_size)
    return model.epochs or (max(5, min(100, math.ceil(600 / batches))) if from_scratch else 5)


def train_all(
    network: nn.Module, load: Loader, targets: Tensor, model: Any, reading: Reading, from_scratch: bool
) -> None:
    """AdamW under a one-cycle schedule. A regression is fitted to standardised targets, if its heads can undo that."""
    count, example = len(targets), load(np.arange(2))
    batches = math.ceil(count / model.batch_size)
    epochs = epochs_of(model, count, from_scratch)
    rate = model.learning_rate or (3e-3 if from_scratch else 3e-4)
    loss_of = {"classification": cross_entropy, "multilabel": binary_cross_entropy_with_logits, "regression": mse_loss}
    undo = _standardiser(network, targets, reading, example) if reading.task == "regression" else None
    if undo is not None:
        targets = (targets - undo.centre) / undo.spread
    targets = targets.to(example) if targets.is_floating_point() else targets
    optimiser = torch.optim.AdamW(network.train().parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(10, epochs * batches))
    with tqdm(total=epochs * batches, desc="training") as progress:
        for _ in range(epochs):
            for rows in torch.randperm(count).tensor_split(batches):  # even sizes: batch norm fails on a lone sample
                loss = loss_of[reading.task](reading.logits(network, load(rows.numpy())), targets[rows])  # type: ignore[operator]
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                progress.update()
            if not loss.isfinite():
                raise InputError("training diverged; lower `learning_rate`")
    if undo is not None:
        undo(network, reading, example)


class _Unscaling:
    """Turns a network whose outputs are standardised into one in the targets' units, by changing its heads."""

    def __init__(self, centre: Tensor, spread: Tensor) -> None:
        self.centre, self.spread = centre, spread

    @torch.no_grad()
    def __call__(self, network: nn.Module, reading: Reading, example: Tensor) -> bool:
        """Whether it has worked. It doesn't where the heads aren't the last step, as before a softplus."""
        heads = heads_of(network, reading, example)
        wanted = reading.logits(network, example) * self.spread + self.centre
        for head in heads:
            head.weight *= self.spread.view(-1, *[1] * (head.weight.ndim - 1))
            if head.bias is not None:
                head.bias *= self.spread
        if shifted := next((head for head in heads if head.bias is not None), None):
            shifted.bias.data += self.centre / _share(shifted, network, reading, example)  # type: ignore[union-attr]
        gap = (reading.logits(network, example) - wanted).abs()
        return bool((gap <= 1e-4 * (self.spread + wanted.abs())).all())


def _standardiser(network: nn.Module, targets: Tensor, reading: Reading, example: Tensor) -> _Unscaling | None:
    centre, spread = targets.mean(0), targets.std(0).nan_to_num().clamp(min=1e-12)

    def works(shift: float) -> bool:
        trial = _Unscaling(torch.full_like(centre, shift), torch.full_like(spread, 3))
        return trial(copy.deepcopy(network), reading, example)

    if works(100) and works(-100):  # both ways: outputs that happen to be positive would hide a final ReLU
        return _Unscaling(centre, spread)
    return _Unscaling(0 * centre, (spread**2 + centre**2).sqrt()) if works(0) else None  # as without a bias


@torch.no_grad()
def _share(head: Any, network: nn.Module, reading: Reading, example: Tensor) -> Tensor:
    """How much of a head's output reaches the network's: all of it, or half where two heads are averaged."""
    before, bias = reading.logits(network, example), head.bias.clone()
    step = 2.0 ** math.ceil(math.log2(1 + float(before.abs().max())))  # large enough to show in single precision
    head.bias += step
    change = (reading.logits(network, example) - before)[0] / step
    head.bias.copy_(bias)
    return (change[-len(bias) :] * (len(change) / len(bias))).round(decimals=4)  # one logit is read as two halves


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
    from sklearn.linear_model import LogisticRegression, Ridge

    columns = [targets] if reading.task == "classification" else targets.T
    fits = [
        (Ridge() if reading.task == "regression" else LogisticRegression(C=0.1, max_iter=1000)).fit(features, column)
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
    shares = [_share(head, network, reading, example)[:, None].cpu() for head in heads]
    for head, share, part in zip(heads, shares, weight.split([h.weight.shape[1] for h in heads], 1), strict=True):
        head.weight.copy_((part / share).view_as(head.weight))
        head.bias.copy_(bias / share[:, 0] / len(heads))
    wanted = _features(network, heads, reading, example) @ weight.T + bias
    found = reading.logits(network, example).cpu()
    found = found if found.shape == wanted.shape else 2 * found[:, 1:]
    return bool(((found - wanted).abs() <= 1e-3 * (1 + wanted.abs())).all())
