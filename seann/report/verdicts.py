"""Judge a config's claims by the paired tests."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from seann.config.claims import Claim
from seann.plugins.scales import Scale
from seann.report.statistics import LEVEL, adjusted_for_many, both_ways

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
        # A claim names its comparisons beforehand, so the other methods' pairs don't count against them.
        adjusted = adjusted_for_many(np.array([test["p"] for test in own]))
        own = [test | {"p_adjusted": p} for test, p in zip(own, adjusted, strict=True)]
        own = [test | {"outcome": _outcome(test, scales[test["metric"]])} for test in own]
        verdict = _verdict(claim, own)
        rows += [test | {"claim": name, "verdict": verdict} for test in own]
    return pd.DataFrame(rows, columns=COLUMNS)


def _verdict(claim: Claim, tests: list[dict[str, Any]]) -> str:
    """A tie is only a lack of evidence, so a verdict that rests on ties says so."""
    outcomes = {test["outcome"] for test in tests}
    failing = {test["metric"] for test in tests if test["outcome"] not in _ENOUGH[claim.relation]}
    if not failing:
        return "not refuted" if "tie" in outcomes else "held"
    if failing != {test["metric"] for test in tests}:
        return "in part"
    return "not held" if "worse" in outcomes else "not shown"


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
