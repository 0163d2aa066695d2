"""Who leads, by how much, and how far to believe it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from seann.report.statistics import LEVEL, both_ways


class Lead(NamedTuple):
    """Of the best mean on one metric, over the next."""

    winner: str
    runner_up: str | None
    margin: float
    is_significant: bool
    is_optimised: bool  # by the winner


def in_order(summary: pd.DataFrame) -> list[str]:
    """The methods by their mean rank over the metrics, best first. Between equals, their means decide."""
    scored = summary.dropna(subset=["mean", "better"])
    places = _losses(scored).groupby(scored["metric"]).rank()
    ranks = pd.DataFrame({"rank": scored["rank"].astype(float), "place": places}).groupby(scored["method"]).mean()
    return list(ranks.reindex(summary["method"].unique()).sort_values(["rank", "place"], kind="stable").index)


def _losses(summary: pd.DataFrame) -> pd.Series:
    return summary["mean"].where(summary["better"] == "lower", -summary["mean"])


def leads(summary: pd.DataFrame, pairs: pd.DataFrame) -> dict[str, Lead]:
    """For each metric that has a direction, and scores."""
    scored, tests = summary.dropna(subset=["mean", "better"]), _tests(pairs)
    found = {}
    for metric, rows in scored.assign(loss=_losses(scored)).groupby("metric", sort=False):
        first, *rest = rows.sort_values("loss", kind="stable").itertuples()
        runner_up, margin = (rest[0].method, rest[0].loss - first.loss) if rest else (None, 0)
        is_significant = tests.get((metric, first.method, runner_up), False)
        found[str(metric)] = Lead(first.method, runner_up, margin, is_significant, first.optimised)
    return found


def _tests(pairs: pd.DataFrame) -> dict[tuple[object, ...], bool]:
    return {(row.metric, row.method, row.other): row.p_adjusted < LEVEL for row in both_ways(pairs).itertuples()}


def verdict(summary: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[str]:
    """Sentences about the method that ranks best overall."""
    scored = summary.dropna(subset=["mean", "better"])
    if scored["method"].nunique() < 2:
        yield "A ranking needs two methods, and a metric on which one direction is better."
        return
    first, second = in_order(scored)[:2]
    outcomes = _against(scored, pairs, first, second)
    if len(outcomes["better"]) > len(outcomes["worse"]):
        yield f"“{first}” ranks best over the metrics, and “{second}” is the runner-up."
    else:
        yield f"There is no clear winner: “{first}” has the best mean rank, but no clear lead over “{second}”."
    phrases = {"better": "significantly better on {}", "worse": "significantly worse on {}", "tie": "tied on {}"}
    said = [phrases[outcome].format(_listed(metrics)) for outcome, metrics in outcomes.items() if metrics]
    yield f"Against “{second}”, it is {'; '.join(said)}."
    winners = [lead.winner for lead in leads(scored, pairs).values()]
    if (other := max(winners, key=winners.count)) != first and winners.count(other) > len(winners) / 2:
        yield f"“{other}” leads on {winners.count(other)} of the {len(winners)} metrics, but trails on the rest."
    if flattering := list(scored.loc[(scored["method"] == first) & scored["optimised"], "metric"]):
        yield f"But “{first}” optimises {_listed(flattering)}, so judge it by the other metrics."
        yield _without(scored[~scored["metric"].isin(flattering)], pairs)


def _against(scored: pd.DataFrame, pairs: pd.DataFrame, first: str, second: str) -> dict[str, list[str]]:
    losses = scored.assign(loss=_losses(scored)).pivot(index="metric", columns="method", values="loss")
    outcomes, tests = {"better": [], "worse": [], "tie": []}, _tests(pairs)  # type: ignore[var-annotated]
    for metric, (own, other) in losses.loc[scored["metric"].unique(), [first, second]].dropna().iterrows():
        outcomes["tie" if not tests[metric, first, second] else "better" if own < other else "worse"].append(metric)
    return outcomes


def _without(others: pd.DataFrame, pairs: pd.DataFrame) -> str:
    if others.empty:
        return "This run has none: add one."
    said = [
        f"“{lead.winner}” leads on {metric}" + ", though not significantly" * (not lead.is_significant)
        for metric, lead in leads(others, pairs).items()
    ]
    return f"There, {'; '.join(said)}."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
