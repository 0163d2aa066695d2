"""Explain a model's predictions with submodular ensembles, and measure which explanation to trust."""

from importlib import import_module as _import_module
from typing import Any as _Any

# Loaded on first use, so that the Snakefile and the light stages start without torch.
HOMES = {
    "explain": "api.explaining",
    "load_explanations": "api.explanations",
    "explain_answer": "api.answering",
    "fit_dsf": "submodular.surrogate",
    "ensemble": "explainers.sea",
    "SEANN": "api.attribution",
    "ProbedSEANN": "api.attribution",
    "evaluate": "api.evaluation",
    "summarise": "report.statistics",
    "compare": "report.statistics",
    "load_maps": "store",
    "GeneralExplainer": "explainers.base",
    "GeneralEnsemble": "explainers.base",
    "CaptumExplainer": "explainers.captum",
    "CustomMetric": "metrics.base",
    "InputError": "basics.errors",
}
__all__ = list(HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> _Any:
    if name not in HOMES:
        raise AttributeError(f"module 'seann' has no attribute {name!r}")
    return getattr(_import_module(f"seann.{HOMES[name]}"), name)
