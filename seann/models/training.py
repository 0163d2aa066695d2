"""Train a whole network."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, mse_loss, one_hot
from tqdm import tqdm

from seann.basics.errors import InputError
from seann.models.heads import heads_of, share_of
from seann.models.outputs import Reading

Loader = Callable[[np.ndarray], Tensor]  # places among the training samples -> inputs
_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "classification": cross_entropy,
    "multilabel": binary_cross_entropy_with_logits,
    "regression": mse_loss,
}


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
    undo = _standardiser(network, targets, reading, example) if reading.task == "regression" else None
    if undo is not None:
        targets = (targets - undo.centre) / undo.spread
    targets = targets.to(example) if targets.is_floating_point() else targets
    optimiser = torch.optim.AdamW(network.train().parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(10, epochs * batches))
    with tqdm(total=epochs * batches, desc="training") as progress:
        for _ in range(epochs):
            for rows in torch.randperm(count).tensor_split(batches):  # even sizes: batch norm fails on a lone sample
                loss = _LOSSES[reading.task](reading.logits(network, load(rows.numpy())), targets[rows])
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
            shifted.bias.data += self.centre / share_of(shifted, network, reading, example)  # type: ignore[union-attr]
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
