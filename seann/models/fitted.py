"""Load a fitted estimator from a file, without pickle."""

from importlib import import_module
from pathlib import Path
from typing import Any

lazy from skops.io import get_untrusted_types, loads

from seann.basics.errors import InputError

_LIBRARIES = ("sklearn", "xgboost", "lightgbm")
_INERT = {"collections.OrderedDict", "collections.defaultdict", "numpy.dtype", "functools.partial"}
_INERT |= {"scipy.sparse._csr.csr_matrix", "sklearn.utils.validation.check_array"}


def read_model(path: Path) -> Any:
    """By its name's ending: skops, XGBoost's JSON or UBJSON, or LightGBM's text."""
    if not path.is_file():
        raise InputError("no such file")
    suffix = path.suffix.lower()
    if suffix == ".skops":
        return from_skops(path.read_bytes())
    if suffix in (".json", ".ubj"):
        booster = import_module("xgboost").Booster(model_file=bytearray(path.read_bytes()))
        best = booster.attr("best_iteration")  # where the estimator that saved it stops too
        return booster if best is None else booster[: int(best) + 1]
    if suffix in (".txt", ".lgb"):
        return import_module("lightgbm").Booster(model_str=path.read_text(encoding="utf-8-sig"))
    raise InputError(
        "a model's file is .skops, XGBoost's .json or .ubj, or LightGBM's .txt. A pickle can run any code, so load it "
        "yourself, and save it with `skops.io.dump`"
    )


def from_skops(content: bytes, *libraries: str) -> Any:
    """Beside what skops trusts, it may hold classes of the usual libraries or these. A function could do anything."""
    named = get_untrusted_types(data=content)
    if unknown := [name for name in named if not (name in _INERT or _is_class_of(name, (*_LIBRARIES, *libraries)))]:
        raise InputError(f"it would run code that we don't know, {unknown[:5]}; load it yourself, and give the model")
    return loads(content, trusted=named)


def _is_class_of(name: str, libraries: tuple[str, ...]) -> bool:
    """A module also holds what it has imported, so the name alone proves nothing."""
    module, _, own = name.rpartition(".")
    if module.partition(".")[0] not in libraries:
        return False
    found = getattr(import_module(module), own, None)
    return isinstance(found, type) and found.__module__.lstrip("_").partition(".")[0] in (*libraries, "loss")
