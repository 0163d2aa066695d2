"""XGBoost's and LightGBM's own Boosters, with scikit-learn's interface."""

import json
from typing import Any

import numpy as np

_CLASSIFIERS = {"binary:logistic", "binary:logitraw", "multi:softprob", "multi:softmax"}
_CLASSIFIERS |= {"binary", "multiclass", "cross_entropy"}
_REGRESSIONS = ("reg", "count:", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie")


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


class Boosted:
    """It has `predict_proba` where the objective gives probabilities."""

    def __init__(self, booster: Any) -> None:
        self.booster, self.is_xgboost = booster, library_of(booster) == "xgboost"
        if self.is_xgboost:
            self.objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        else:
            self.objective = booster.dump_model(1).get("objective", "custom").split()[0]
        self.feature_names_in_ = (booster.feature_names if self.is_xgboost else booster.feature_name()) or ()
        self.is_regression = self.objective.startswith(_REGRESSIONS)
        if self.objective in _CLASSIFIERS:
            self.predict_proba = self._probabilities

    def predict(self, rows: Any, margin: bool = False) -> np.ndarray:
        if not self.is_xgboost:
            return self.booster.predict(rows, raw_score=margin)
        from xgboost import DMatrix

        return self.booster.predict(DMatrix(rows, enable_categorical=True), output_margin=margin)

    def _probabilities(self, rows: Any) -> np.ndarray:
        from scipy.special import expit, softmax

        if self.objective == "multi:softmax":
            return softmax(self.predict(rows, margin=True), 1)
        return expit(self.predict(rows)) if self.objective == "binary:logitraw" else self.predict(rows)


def is_booster(model: Any) -> bool:
    return library_of(model) in ("xgboost", "lightgbm") and type(model).__name__ == "Booster"


def with_categories(model: Any, frame: Any) -> Any:
    """These libraries take text only as a categorical, whose names they match with those of the training."""
    own = model.booster if isinstance(model, Boosted) else model
    if library_of(own) not in ("xgboost", "lightgbm"):
        return frame
    kinds = getattr(own.get_booster() if hasattr(own, "get_booster") else own, "feature_types", None) or ()
    trained_so = [name for name, kind in zip(frame, kinds, strict=False) if kind == "c"]
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O" or name in trained_so]
    return frame.astype(dict.fromkeys(texts, "category")) if texts else frame
