"""The explainers, ensembles and metrics that are built in, by the name that a config gives them."""

from seann.basics.errors import InputError
from seann.basics.spelling import hint, spelled
from seann.plugins.captum_names import CAPTUM_METHODS


def _within(module: str, *classes: str) -> dict[str, str]:
    return {name: f"seann.{module}:{name}" for name in classes}


def _metrics(module: str, *keys: str) -> dict[str, str]:
    return {key: f"seann.metrics.{module}:{key.title().replace('_', '')}" for key in keys}


BUILT_IN = {
    "explainers": {
        **dict.fromkeys(CAPTUM_METHODS, "seann.explainers.captum:CaptumExplainer"),
        **_within("explainers.controls", "Random", "Centre", "Edges"),
        **_within("explainers.rise", "RISE"),
        **_within("explainers.extremal", "ExtremalPerturbation"),
        **_within("explainers.relevance", "LRP"),
        **_within("explainers.rollout", "AttentionRollout"),
        **_within("explainers.shapley", "Shapley"),
        **_within("explainers.tree_shap", "TreeSHAP"),
        **_within("explainers.fitted_dsf", "FittedDSF"),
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
        **_metrics("mosaic", "mosaic"),
        **_metrics("localisation", "pointing_game", "relevance_mass", "jaccard", "mask_auc"),
    },
}


def locate(name: str, section: str) -> str:
    """A built-in's name, `file.py:Class` or `module:Class` -> one of the last two."""
    if ":" in name:
        return name
    known = BUILT_IN[section]
    if spelled(name, known) not in known:
        raise InputError(f"{name!r} is not built in; {hint(name, known)} Name your own as file.py:Class")
    return known[spelled(name, known)]
