"""LIME and KernelSHAP for many samples at once.

Captum draws the masks and weighs them. Neither depends on the sample, so one design, solved once, serves all.
"""

from functools import lru_cache
from typing import Any

import torch
from captum import attr
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.seeds import global_seed

MOST_FEATURES = 3200
# LIME's own ridge penalty. Captum's default, a lasso, zeroes the whole map where logits or cells are small.
PENALTY = {"Lime": 1.0, "KernelShap": 0.0}


class _Recorder:
    """Takes the place of Captum's surrogate model, and keeps what it is asked to fit."""

    def fit(self, loader: Any) -> None:
        self.masks, _, self.weights = (tensor.double() for tensor in loader.dataset.tensors)

    def representation(self) -> Tensor:
        return self.masks[:1].float()


@lru_cache(maxsize=2)
def design(method: str, n: int, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Masks of kept features (count, n), and the matrix (count, n) that turns their outputs into coefficients."""
    if n > MOST_FEATURES:
        raise InputError(
            f"{n:,} features is past {method}'s limit of {MOST_FEATURES:,}; set a coarser `grid` in params"
        )
    explainer = getattr(attr, method)(lambda masks: masks[:, 0])
    recorded = explainer.interpretable_model = _Recorder()
    with global_seed(seed):
        explainer.attribute(torch.ones(1, n), n_samples=count, perturbations_per_eval=count)
    weights = recorded.weights[:, None]
    centred = recorded.masks - (weights * recorded.masks).sum(0) / weights.sum()  # leaves the intercept free
    gram = centred.T @ (weights * centred) + PENALTY[method] * torch.eye(n)
    return recorded.masks > 0.5, (weights * centred) @ torch.linalg.pinv(gram, hermitian=True)
