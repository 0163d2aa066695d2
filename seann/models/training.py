"""Train a whole network, or a new head on its features."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss
from tqdm import tqdm

from seann.errors import InputError
from seann.models.architectures import head_of, new_head
from seann.models.outputs import logits_of

Loader = Callable[[np.ndarray], Tensor]  # places among the training samples -> inputs


def train_all(network: nn.Module, load: Loader, labels: Tensor, model: Any, task: str, from_scratch: bool) -> None:
    """AdamW under a one-cycle schedule. A regression is fitted to standardised targets, then scaled back."""
    count = len(labels)
    batches = math.ceil(count / model.batch_size)
    epochs = model.epochs or (max(5, min(100, math.ceil(600 / batches))) if from_scratch else 5)
    rate = model.learning_rate or (3e-3 if from_scratch else 3e-4)
    if task == "regression":
        centre, spread = labels.mean(), labels.std().nan_to_num().clamp(min=1e-12)
        labels = ((labels - centre) / spread).float()
    optimiser = torch.optim.AdamW(network.train().parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(10, epochs * batches))
    with tqdm(total=epochs * batches, desc="training") as progress:
        for _ in range(epochs):
            for rows in torch.randperm(count).tensor_split(batches):  # even sizes: batch norm fails on a lone sample
                logits = logits_of(network, load(rows.numpy()), task, getattr(model, "output", None))
                loss = (
                    mse_loss(logits[:, 0], labels[rows])
                    if task == "regression"
                    else cross_entropy(logits, labels[rows])
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                progress.update()
            if not loss.isfinite():
                raise InputError("model: training diverged; lower `learning_rate`")
    if task == "regression":
        head = head_of(network)[1]
        head.weight.data *= spread
        head.bias.data = (head.bias.data * spread + centre).float()


@torch.no_grad()
def train_head(network: nn.Module, load: Loader, labels: Tensor, outputs: int, task: str) -> None:
    """Pass each sample once, keep what enters the last linear layer, and fit that layer by scikit-learn."""
    from sklearn.linear_model import LogisticRegression, Ridge

    head = new_head(network.eval(), outputs)
    cached: list[Tensor] = []
    with head.register_forward_pre_hook(lambda _, inputs: cached.append(inputs[0].flatten(1).cpu())):
        for rows in tqdm(torch.arange(len(labels)).split(16), "features"):
            network(load(rows.numpy()))
    features = torch.cat(cached).double()
    centre, spread = features.mean(0), features.std()
    solver = Ridge() if task == "regression" else LogisticRegression(C=0.1, max_iter=1000)
    solver.fit(((features - centre) / spread).numpy(), labels.cpu().numpy())
    weight = torch.from_numpy(np.atleast_2d(solver.coef_)) / spread
    bias = torch.from_numpy(np.atleast_1d(solver.intercept_)) - weight @ centre
    if len(weight) < outputs:  # for two classes scikit-learn fits one logit
        weight, bias = torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    head.weight.copy_(weight)
    head.bias.copy_(bias)
