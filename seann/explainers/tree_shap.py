"""TreeSHAP (Lundberg et al., 2020), through the package shap."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.explainers.base import GeneralExplainer
from seann.features.columns import Columns
from seann.models.wrapping import Estimator


class TreeSHAP(GeneralExplainer):
    """In the trees' own units: log-odds for boosting, and probabilities for a forest."""

    batched = True
    needs = ("trees",)

    def init_explainer(self) -> None:
        self._explainer: Any = None

    def units(self) -> str:
        if self.model.task == "regression":
            return "units of the prediction"
        return "probability" if self._explainer.model.tree_output == "probability" else "log-odds"

    def explain(self, x_in: Tensor, **kwargs: Any) -> Tensor:
        network, features, labels = self.model.network, self.features(x_in).as_a(Columns), self.labels(x_in, kwargs)
        assert isinstance(network, Estimator)
        self._explainer = self._explainer or _explainer(network, features.stand_ins(x_in)[0])
        values = self._explainer.shap_values(_dense(network.own_rows(x_in)))
        bases, rows = np.atleast_1d(self._explainer.expected_value), np.arange(len(x_in))
        if values.ndim == 2 and self.model.task == "classification":  # one output, which is the second class's
            both = 1 if self.units() == "probability" else 0  # what the two classes' outputs add up to
            values, bases = np.stack([-values, values], 2), np.array([both - bases[-1], bases[-1]])
        own = torch.from_numpy(np.atleast_3d(values)[rows, :, labels.numpy()])
        for name, label in zip(kwargs["ids"], labels, strict=True):
            self.details[name] = {"base_value": float(bases[label])}
        return features.total(network.by_input(own, x_in))


def _explainer(network: Estimator, background: Tensor) -> Any:
    """Trees that split on categories take no background in shap, and go by their training rows' counts."""
    try:
        import shap
    except ImportError:
        raise InputError("TreeSHAP needs the package shap: pip install 'seann[shap]'") from None
    trees, rows = getattr(network.estimator, "booster", None), _dense(network.own_rows(background))
    trees = trees if hasattr(trees, "predict") else network.estimator
    if hasattr(trees, "steps"):
        raise InputError("a Pipeline suits it only in `seann.explain`, with steps that keep columns apart; use Shapley")
    if np.any(getattr(trees, "is_categorical_", None)):
        raise InputError("shap misreads scikit-learn's splits on categories; use Shapley")
    has_categories = any(dtype.kind not in "biuf" for dtype in getattr(rows, "dtypes", ()))
    return shap.TreeExplainer(trees, None if has_categories else rows.astype(float))


def _dense(rows: Any) -> Any:
    if hasattr(rows, "toarray"):
        raise InputError("shap takes no sparse rows; set `sparse_threshold=0` in the ColumnTransformer, or use Shapley")
    return rows
