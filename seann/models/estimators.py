"""Estimators with scikit-learn's interface, stored without pickle."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
lazy from skops.io import dumps

from seann.basics.errors import InputError, blame
from seann.config.sections import FittedModel, SklearnModel
from seann.models.fitted import from_skops, read_model
from seann.plugins.loading import load


def build_estimator(model: SklearnModel, task: str, seed: int) -> Any:
    estimator = load(model.factory)(**model.params)
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if scores != (task != "regression"):
        raise InputError(f"{model.name} doesn't do {task}")
    if "random_state" in estimator.get_params() and "random_state" not in model.params:
        estimator.set_params(random_state=seed)
    return estimator


def fit(estimator: Any, inputs: np.ndarray, labels: np.ndarray, task: str) -> None:
    estimator.fit(inputs.astype(float), labels.astype(int) if task == "multilabel" else labels)


def to_state(estimator: Any) -> dict[str, Tensor]:
    return {"skops": torch.from_numpy(np.frombuffer(dumps(estimator), np.uint8).copy())}


def from_state(state: dict[str, Tensor], model: SklearnModel) -> Any:
    """The package that the config names is trusted too."""
    return from_skops(state["skops"].numpy().tobytes(), load(model.factory).__module__.partition(".")[0])


def load_fitted(model: FittedModel) -> Any:
    if model.path:
        with blame(model.path):
            return read_model(Path(model.path))
    return load(str(model.factory))(**model.params)
