"""XGBoost's and LightGBM's own Boosters, with scikit-learn's interface."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from pandas import CategoricalDtype
lazy from scipy.special import expit, softmax
lazy from xgboost import DMatrix

from seann.basics.errors import InputError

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
        return self.booster.predict(DMatrix(rows, enable_categorical=True), output_margin=margin)

    def _probabilities(self, rows: Any) -> np.ndarray:
        if self.objective == "multi:softmax":
            return softmax(self.predict(rows, margin=True), 1)
        return expit(self.predict(rows)) if self.objective == "binary:logitraw" else self.predict(rows)


def is_booster(model: Any) -> bool:
    return library_of(model) in ("xgboost", "lightgbm") and type(model).__name__ == "Booster"


def _booster_in(model: Any) -> Any:
    """None unless `model` is one of these libraries' fitted models."""
    own = model.booster if isinstance(model, Boosted) else model
    if is_booster(own):
        return own
    if library_of(own) not in ("xgboost", "lightgbm") or not own.__sklearn_is_fitted__():
        return None
    return own.get_booster() if library_of(own) == "xgboost" else own.booster_


def category_lists(model: Any) -> list[list[Any]]:
    """Of each column that was a pandas categorical in training, in the columns' order."""
    booster = _booster_in(model)
    if library_of(booster) == "lightgbm":
        return booster.pandas_categorical or []
    stored = booster.get_categories(export_to_arrow=True).to_arrow() if hasattr(booster, "get_categories") else []
    return [values.to_pylist() for _, values in stored if values is not None]


def categories_by_place(model: Any) -> list[list[Any] | None] | None:
    """Each column's categories in training, or None for plain numbers. None where the model doesn't show them."""
    booster, lists = _booster_in(model), category_lists(model)
    if booster is None:
        return None
    if library_of(booster) == "xgboost":
        count = booster.num_features()
        places = [place for place, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    else:
        count = booster.num_feature()
        declared = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        places = sorted(declared) if lists else []
    if len(places) != len(lists):  # XGBoost had only their codes, or LightGBM had ordered ones, whose places it drops
        return None
    return list(map(dict(zip(places, lists, strict=True)).get, range(count)))


def categoriser(model: Any) -> Callable[[Any], Any]:
    """These libraries take categories only as pandas' own, whose names they match with those of the training."""
    booster, by_place = _booster_in(model), categories_by_place(model)

    def with_categories(frame: Any) -> Any:
        types = {}
        for (name, column), trained in zip(frame.items(), by_place or [None] * frame.shape[1], strict=False):
            if column.dtype == "category":
                continue
            if trained:
                types[name] = CategoricalDtype(list(dict.fromkeys([*trained, *column.dropna().unique()])))
            elif column.dtype.kind == "O" and by_place is None and library_of(booster) == "xgboost":
                raise InputError(
                    f"it doesn't store the names of its categories, as XGBoost does from 3.1 on, and {name!r} is text. "
                    "Give a DataFrame with the training's categorical types"
                )
            elif column.dtype.kind == "O":
                types[name] = CategoricalDtype()
        return frame.astype(types) if types else frame

    return (lambda frame: frame) if booster is None else with_categories
