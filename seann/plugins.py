"""Find explainers, ensembles and metrics by the name that a config gives them."""

import difflib
import importlib
import importlib.util
import inspect
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from seann.errors import InputError

GRADIENT_METHODS = (
    *("Saliency", "InputXGradient", "IntegratedGradients", "DeepLift", "GradientShap"),
    *("GuidedBackprop", "Deconvolution", "GuidedGradCam", "LayerGradCam"),
)
PERTURBATION_METHODS = ("Occlusion", "FeatureAblation", "Lime", "KernelShap", "ShapleyValueSampling")
CAPTUM_METHODS = GRADIENT_METHODS + PERTURBATION_METHODS


def _within(module: str, *classes: str) -> dict[str, str]:
    return {name: f"seann.{module}:{name}" for name in classes}


def _metrics(module: str, *keys: str) -> dict[str, str]:
    return {key: f"seann.metrics.{module}:{key.title().replace('_', '')}" for key in keys}


BUILT_IN = {
    "explainers": {
        **dict.fromkeys(CAPTUM_METHODS, "seann.explainers.captum:CaptumExplainer"),
        **_within("explainers.controls", "Random", "Centre", "Edges"),
        **_within("explainers.search", "GreedySearch"),
        **_within("explainers.imported", "Imported"),
    },
    "ensembles": {
        **_within("explainers.sea", "SEA"),
        **_within("explainers.probing", "ProbedSEA"),
        **_within("explainers.averages", "Mean", "Variance", "Optimised"),
    },
    "metrics": {
        **_metrics("aupc", "aupc"),
        **_metrics("removal", "deletion", "insertion", "road", "comprehensiveness", "sufficiency"),
        **_metrics("removal", "auc_tp", "monotonicity"),
        **_metrics("subsets", "faithfulness_correlation", "infidelity"),
        **_metrics("robustness", "sensitivity", "randomisation"),
        **_metrics("shape", "complexity", "sparseness"),
        **_metrics("localisation", "pointing_game", "relevance_mass", "jaccard"),
    },
}


def spelled(name: str, known: Iterable[str]) -> str:
    """`name` as `known` spells it, whatever its letter case; unchanged if it isn't there."""
    return {option.lower(): option for option in known}.get(name.strip().lower(), name)


def hint(name: str, known: Iterable[str]) -> str:
    options = list(known)
    close = difflib.get_close_matches(name, options, 1)
    return f"did you mean {close[0]!r}?" if close else f"choose from: {', '.join(options) or 'nothing'}"


def locate(name: str, section: str) -> str:
    """A built-in's name, `file.py:Class` or `module:Class` -> one of the last two."""
    if ":" in name:
        return name
    known = BUILT_IN[section]
    if spelled(name, known) not in known:
        raise InputError(f"{name!r} is not built in; {hint(name, known)} Name your own as file.py:Class")
    return known[spelled(name, known)]


def load(spec: str) -> Any:
    """The object that `file.py:name` or `module:name` names."""
    source, _, name = spec.rpartition(":")
    if not source:
        raise InputError(f"write {spec!r} as file.py:name or module:name")
    module = _import(source)
    if not hasattr(module, name):
        raise InputError(f"{source} has no {name!r}")
    return getattr(module, name)


def _import(source: str) -> ModuleType:
    is_file = source.lower().endswith(".py")
    path = Path(source).resolve()
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path and not source.startswith("seann."):
        sys.path.append(folder)  # a plugin may import its neighbours
    if not is_file:
        return importlib.import_module(source)
    if not path.is_file():
        raise InputError(f"no such file: {source}")
    text = path.read_bytes()
    name = f"seann_plugin_{zlib.crc32(bytes(path) + text):x}"
    if name not in sys.modules:
        # Compiled from the text: cached bytecode misses an edit that keeps the size and the second.
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(text, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def bind(function: Callable[..., Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Check that `function` takes `params`, and convert the values of built-ins to their annotated types."""
    parameters = inspect.signature(function).parameters
    named = {k: p for k, p in parameters.items() if k != "self" and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    bound = dict(params)
    for key, value in params.items():
        if key not in named and not takes_any:
            raise InputError(f"unknown parameter {key!r}; {hint(key, named)}")
        if key in named and function.__module__.startswith("seann."):
            try:
                bound[key] = TypeAdapter(named[key].annotation).validate_python(value)
            except ValidationError as error:
                raise InputError(f"{key}={value!r}: {error.errors()[0]['msg']}") from None
    return bound
