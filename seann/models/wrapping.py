"""Whatever the user calls a model, as a torch module of our own that takes one float tensor."""

import copy
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
lazy import pandas as pd

from seann.basics.errors import InputError
from seann.config.tasks import Returns, Task
from seann.models.boosters import Boosted, categoriser, is_booster
from seann.models.trained_columns import texts_known_to

_SCORING = ("predict_proba", "decision_function")
Names = Sequence[Any] | None  # a DataFrame's columns


class Function(nn.Module):
    """`convert` turns the inputs into what the function takes."""

    def __init__(self, function: Callable[..., Any], convert: Callable[[Tensor], Any] = lambda x: x) -> None:
        super().__init__()
        self.function, self.convert = function, convert

    def forward(self, inputs: Tensor) -> Any:
        return self.function(self.convert(inputs))


class Decoding(nn.Module):
    """A model whose inputs come in a feature space's code."""

    def __init__(self, network: nn.Module, decode: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.network, self.decode = network, decode

    def forward(self, codes: Tensor) -> Any:
        return self.network(self.decode(codes))


def decoding(make: Callable[[], nn.Module], decode: Callable[[Tensor], Any]) -> nn.Module:
    network = make()
    if not isinstance(network, Estimator):
        return Decoding(network, decode)
    network.decode = decode
    return network


class Through(nn.Module):
    """A network that is called through another of its methods than `forward`."""

    def __init__(self, network: nn.Module, method: str) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, inputs: Tensor) -> Any:
        return getattr(self.network, self.method)(inputs)


class Estimator(nn.Module):
    """An object with scikit-learn's interface. A DataFrame's columns reach it by name."""

    def __init__(self, estimator: Any, method: str | None, names: Names) -> None:
        super().__init__()
        self.estimator = estimator
        self.method = method or next((name for name in _SCORING if hasattr(estimator, name)), "predict")
        self.fitted_names, self.padded = fitted_names(estimator), _padded_categories(estimator)
        self.with_categories = categoriser(estimator)
        self.decode: Callable[[Tensor], Any] = partial(_as_array, names=names if self.fitted_names else None)
        if names is not None and self.fitted_names and len(names) > len(self.fitted_names):
            raise InputError(_mismatch(self.fitted_names, names))
        settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
        pairwise = any(key.endswith("decision_function_shape") and value == "ovo" for key, value in settings.items())
        if pairwise and self.method == "decision_function" and len(getattr(estimator, "classes_", ())) > 2:
            raise InputError("its scores are for pairs of classes; set decision_function_shape='ovr'")

    @property
    def returns(self) -> Returns | None:
        return {"predict_proba": "probabilities", "decision_function": "logits"}.get(self.method)  # type: ignore[return-value]

    def task(self, rows: Tensor) -> Task | None:
        """None for an object that only predicts, and doesn't say what."""
        if self.method in _SCORING:
            is_asked = hasattr(self.estimator, "predict") and not isinstance(self.estimator, Boosted)
            answers = np.shape(self._ask("predict", rows)) if is_asked else ()
            return "multilabel" if answers[1:] > (1,) else "classification"
        if isinstance(self.estimator, Boosted) and self.estimator.is_regression:
            return "regression"
        with suppress(AttributeError):
            if self.estimator.__sklearn_tags__().estimator_type == "regressor":
                return "regression"
        return None

    def forward(self, inputs: Tensor) -> np.ndarray:
        scores = self._ask(self.method, inputs)
        if self.method == "predict_proba" and isinstance(scores, list):  # one classifier for each label
            if any(label.shape[1] != 2 for label in scores):
                raise InputError("each of its outputs must have two classes; explain one of its `estimators_`")
            return np.stack([label[:, 1] for label in scores], 1)
        return np.asarray(scores)

    def predicted(self, inputs: Tensor) -> Tensor | None:
        """Its own answers, which its scores need not show: classes by their places (N,), or labels (N, K)."""
        names_classes = hasattr(self.estimator, "predict") and hasattr(self.estimator, "classes_")
        if self.method not in _SCORING or not names_classes:
            return None
        answers = np.asarray(self._ask("predict", inputs))
        if answers.shape[1:] > (1,):
            return torch.from_numpy(answers > 0).to(inputs.device)
        places = {label: place for place, label in enumerate(np.asarray(self.estimator.classes_).tolist())}
        return torch.tensor([places[label] for label in answers.ravel().tolist()], device=inputs.device)

    def _ask(self, method: str, inputs: Tensor) -> Any:
        return getattr(self.estimator, method)(self.own_rows(inputs))

    def own_rows(self, inputs: Tensor) -> Any:
        """As the estimator takes them."""
        rows = self.decode(inputs)
        if hasattr(rows, "columns"):
            return self.own_columns(rows)
        is_named = self.fitted_names is not None and isinstance(rows, np.ndarray)
        return _as_frame(rows, self.fitted_names or []) if is_named else rows

    def own_columns(self, frame: Any) -> Any:
        """In the order and with the spellings of its training, or as an array if it was fitted on one."""
        if self.fitted_names is not None:
            frame = frame.iloc[:, places_among(self.fitted_names, list(frame))]
        elif hasattr(self.estimator, "n_features_in_"):
            return frame.to_numpy()
        return self.with_categories(frame.replace(self.padded) if self.padded else frame)

    def by_input(self, values: Tensor, inputs: Tensor) -> Tensor:
        """(N, its own columns) -> in the shape of `inputs`, with zeros for what it doesn't take."""
        places = torch.arange(inputs.shape[1], dtype=torch.float64)[None]
        rows = self.decode(inputs[:1])
        if hasattr(rows, "columns"):
            own = places_among(self.fitted_names, list(rows)) if self.fitted_names else range(rows.shape[1])
        else:
            own = self.decode(places)[0].astype(int)
        return values.new_zeros(inputs.shape).index_copy_(1, torch.tensor(list(own)), values)


def fitted_names(estimator: Any) -> list[str] | None:
    names = list(getattr(estimator, "feature_names_in_", ()))
    made_up = all(re.fullmatch(r"Column_\d+", name) for name in names)  # by LightGBM, for an array
    return None if made_up else names


def _padded_categories(estimator: Any) -> dict[str, str]:
    """Files are read without the blanks around a cell, and an encoder would take " Private" for another category."""
    known = texts_known_to(estimator)
    return {name.strip(): name for name in sorted(known) if name.strip() not in known}


def places_among(fitted: Sequence[str], given: Sequence[Any]) -> list[int]:
    """Where each fitted column stands among those given."""
    places = _by_name(given)
    if any(name not in places for name in fitted):
        raise InputError(_mismatch(fitted, given))
    return [places[name] for name in fitted]


def _by_name(given: Sequence[Any]) -> dict[str, int]:
    places = {str(name).replace(" ", "_"): place for place, name in enumerate(given)}  # as LightGBM stores them
    return places | {str(name): place for place, name in enumerate(given)}


def _mismatch(fitted: Sequence[str], given: Sequence[Any]) -> str:
    places = _by_name(given)
    missing = [name for name in fitted if name not in places]
    extra = [name for place, name in enumerate(given) if place not in map(places.get, fitted)]
    return f"the inputs must have the columns that it was fitted on; missing: {missing}, extra: {extra}"


def _as_array(inputs: Tensor, names: Names = None) -> Any:
    """Or, with `names`, as a DataFrame."""
    rows = inputs.detach().cpu().double().numpy()
    return rows if names is None else _as_frame(rows, names)


def _as_frame(rows: np.ndarray, names: Sequence[Any]) -> Any:
    return pd.DataFrame(rows, columns=names)


def estimator_of(model: Any) -> Any:
    """The estimator that `model` is, or is a method of; else None. A torch module may have a `predict` method too."""
    is_method = getattr(model, "__name__", None) in (*_SCORING, "predict")
    owner = getattr(model, "__self__", None) if is_method else model
    fits = not isinstance(owner, nn.Module) and any(hasattr(owner, name) for name in (*_SCORING, "predict"))
    return Boosted(owner) if is_booster(owner) else owner if fits else None


def wrappings(model: Any, dtype: torch.dtype, names: Names) -> dict[str, Callable[[], nn.Module]]:
    """The ways to call `model`, best first. `dtype` and `names` are those of the inputs as they were given."""
    if isinstance(model, type):
        raise InputError(f"the model is the class {model.__name__}; give an instance of it")
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if (estimator := estimator_of(model)) is not None:
        method = next((name for name in _SCORING if getattr(model, "__name__", None) == name), None)
        return {"estimator": lambda: Estimator(estimator, method, names)}
    if isinstance(getattr(model, "__self__", None), nn.Module):
        model = Through(model.__self__, model.__name__)
    if isinstance(model, nn.Module):
        # Half precision would round the effect of a small feature away. Some models insist on it, though.
        return {"network": lambda: _own_copy(model, widen=True), "own precision": lambda: _own_copy(model, widen=False)}
    if not callable(model):
        raise InputError(
            f"the model is a {type(model).__name__}; give a torch module, a function or a fitted estimator"
        )
    as_frame = {"frame": lambda: Function(model, partial(_as_array, names=names))}
    return {
        "tensor": lambda: Function(model),
        "given precision": lambda: Function(model, lambda x: x.to(dtype)),
        "single precision": lambda: Function(model, Tensor.float),
        "double precision": lambda: Function(model, Tensor.double),
        **(as_frame if names is not None else {}),
        "array": lambda: Function(model, _as_array),
    }


def unwrapped(model: nn.Module) -> nn.Module:
    """Out of `DataParallel` and `torch.compile`."""
    while isinstance(model, nn.DataParallel) or "_orig_mod" in model._modules:
        model = next(model.children())
    return model


def _own_copy(model: nn.Module, widen: bool) -> nn.Module:
    """Frozen, and in evaluation mode."""
    model = unwrapped(model)
    # Weight norm, and layers that keep an activation, hold tensors that deepcopy refuses.
    held = (value for layer in model.modules() for value in vars(layer).values() if isinstance(value, Tensor))
    try:
        network = copy.deepcopy(model, {id(value): value.detach().clone() for value in held if not value.is_leaf})
    except Exception as error:
        raise InputError(
            f"the model can't be copied ({error}). Call its `eval()`, and give `lambda inputs: model(inputs)`"
        ) from error
    network.requires_grad_(False)
    if widen and any(p.dtype in (torch.float16, torch.bfloat16) for p in network.parameters()):
        network.float()
    with suppress(NotImplementedError):  # an exported model has no modes
        network.eval()
    return network
