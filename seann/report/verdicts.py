"""Judge a config's claims by the paired tests."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from seann.config.claims import Claim
from seann.plugins.scales import Scale
from seann.report.statistics import LEVEL, both_ways

COLUMNS = ["claim", "verdict", "metric", "method", "other", "outcome", "difference", "ci_low", "ci_high", "p_adjusted"]
_ENOUGH = {"better": ["better"], "no_worse": ["better", "tie"]}
_WORDS = {"better": "better than", "worse": "worse than", "tie": "tied with", "untested": "untested against"}


def judge(claims: Mapping[str, Claim], pairs: pd.DataFrame, scales: Mapping[str, Scale]) -> pd.DataFrame:
    """A row for each comparison. A claim holds on a metric if it does so against every other method."""
    tests = {(pair["metric"], pair["method"], pair["other"]): pair for pair in both_ways(pairs).to_dict("records")}
    rows = []
    for name, claim in claims.items():
        metrics = [metric for metric in claim.metrics if metric in scales]
        own = [tests[metric, claim.method, other] for metric in metrics for other in claim.than]
        own = [test | {"outcome": _outcome(test, scales[test["metric"]])} for test in own]
        failing = {test["metric"] for test in own if test["outcome"] not in _ENOUGH[claim.relation]}
        verdict = "held" if not failing else "not held" if failing == set(metrics) else "in part"
        if all(test["outcome"] == "untested" for test in own):
            verdict = "untested"
        rows += [test | {"claim": name, "verdict": verdict} for test in own]
    return pd.DataFrame(rows, columns=COLUMNS)


def _outcome(test: Mapping[str, Any], scale: Scale) -> str:
    if scale.better is None or pd.isna(test["p_adjusted"]):
        return "untested"
    if test["p_adjusted"] >= LEVEL:
        return "tie"
    return "better" if (test["difference"] < 0) == (scale.better == "lower") else "worse"


def in_words(rows: pd.DataFrame) -> str:
    """One claim's comparisons, metric by metric."""
    parts = []
    for metric, tests in rows.groupby("metric", sort=False):
        outcomes = [f"{_WORDS[str(outcome)]} {', '.join(own['other'])}" for outcome, own in tests.groupby("outcome")]
        parts.append(f"{metric}: {'; '.join(outcomes)}")
    return ". ".join(parts)
