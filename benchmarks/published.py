"""From finished runs to the files in results/published/, and from those to the docs' tables."""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from seann import load_maps
from seann.report.tables import number, of_experiment, read_csv
from seann.report.verdicts import in_words

FOLDER = Path(__file__).parents[1] / "results/published"


def keep(name: str, table: pd.DataFrame) -> None:
    table.to_csv(FOLDER / f"{name}.csv", index=False, float_format="%.8g")


def publish(folder: Path) -> list[str]:
    """Keep the summaries of a finished run or study, each under its experiment's name. Returns the names."""
    record = json.loads((folder / "run.json").read_text())
    files = [read_csv(folder / f"{name}.csv") for name in ("summary", "comparisons", "claims")]
    runs = [(run.get("experiment", folder.name), run) for run in record.get("runs", [record])]
    for name in dict(runs):
        summary, compared, claims = (of_experiment(table, name) for table in files)
        models = pd.DataFrame([run["model"] for own, run in runs if own == name])
        quality = models.filter(["accuracy", "r2", "held_out"]).mean()
        keep(name, summary.drop(columns="seconds").assign(**quality))
        if len(claims):
            keep(f"{name}_claims", claims)
        if "sea_paper" in set(summary["method"]):
            keep(
                f"{name}_gaps",
                _against_mean(partial(load_maps, folder, experiment=dict(runs)[name].get("experiment")), compared),
            )
    return list(dict(runs))


def _against_mean(maps_of: Callable[[str], dict[str, np.ndarray]], pairs: pd.DataFrame) -> pd.DataFrame:
    """Each SEA-NN's rank correlation with the mean of its inputs, and its paired differences from that mean."""
    means, rows = maps_of("mean"), []
    for method in ("sea", "sea_paper"):
        agreement = [spearmanr(own.ravel(), means[key].ravel()).statistic for key, own in maps_of(method).items()]
        for pair in pairs[(pairs["method"] == "mean") & (pairs["other"] == method)].itertuples():
            rows.append((method, pair.metric, np.mean(agreement), -pair.difference, (pair.ci_high - pair.ci_low) / 2))
    return pd.DataFrame(rows, columns=["method", "metric", "agreement", "difference", "reach"])


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "--:") -> str:
    lines = [header, ["---", *[align] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _headings(summary: pd.DataFrame) -> list[str]:
    arrows = summary.groupby("metric", sort=False)["better"].first().map({"lower": "↓", "higher": "↑"})
    return [f"{metric} {arrow}" for metric, arrow in arrows.items()]


def _cell(rows: pd.DataFrame) -> str:
    """The mean ± half the 95% interval or, with several seeds, ± the deviation of the seeds' means."""
    reach = rows["mean"].std() if len(rows) > 1 else (rows["ci_high"] - rows["ci_low"]).item() / 2
    mean = number(rows["mean"].mean())
    shown = f"**{mean}**" if (rows["rank"] == 1).all() else mean
    return f"{shown}{'†' * bool(rows['optimised'].any())} ± {number(round(reach, 3))}"


def _across(name: str, summary: pd.DataFrame) -> str:
    """Deletion and insertion with the methods side by side, so that several experiments can share a table."""
    curves = summary[summary["metric"].isin(["deletion", "insertion"])]
    lines = [
        [f"`{name}`, {heading}", *(_cell(own) for _, own in rows.groupby("method", sort=False))]
        for heading, (_, rows) in zip(_headings(curves), curves.groupby("metric", sort=False), strict=True)
    ]
    return _markdown(["", *summary["method"].unique()], lines)


def _scores(summary: pd.DataFrame) -> str:
    lines = []
    for method, rows in summary.groupby("method", sort=False):
        cells = [_cell(own) for _, own in rows.groupby("metric", sort=False)]
        lines.append([str(method), *cells, f"{rows['rows'].mean():,.0f}"])
    return _markdown(["", *_headings(summary), "rows"], lines)


def _claims(tests: pd.DataFrame) -> str:
    lines = [
        [str(claim), f"**{own['verdict'].iloc[0]}**", in_words(own)]
        for claim, own in tests.groupby("claim", sort=False)
    ]
    return _markdown(["Claim", "Verdict", "`sea_published` is"], lines, "---")


def tables(name: str) -> dict[str, str]:
    """The Markdown that an experiment's files give."""
    summary = read_csv(FOLDER / f"{name}.csv")
    if "metric" not in summary:
        rows = (
            [method, *("" if np.isnan(v) else f"{v:.2f}" for v in values)] for method, *values in summary.to_numpy()
        )
        return {"scores": _markdown(["", *summary.columns[1:]], rows)}
    found = {"scores": _scores(summary)}
    if "shapley" in set(summary["method"]):
        found["across"] = _across(name, summary)
    if (path := FOLDER / f"{name}_claims.csv").is_file():
        found["claims"] = _claims(read_csv(path))
    if (path := FOLDER / f"{name}_gaps.csv").is_file():
        for method, rows in read_csv(path).groupby("method", sort=False):
            cells = [f"{row.difference:+.3f} ± {row.reach:.3f}" for row in rows.itertuples()]
            found[str(method)] = f"| {method} | {rows['agreement'].mean():.2f} | {' | '.join(cells)} |"
    return found


def names() -> list[str]:
    """Of the published experiments."""
    return [path.stem for path in sorted(FOLDER.glob("*.csv")) if not path.stem.endswith(("_claims", "_gaps"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder of a finished run or study")
    for name in publish(parser.parse_args().results):
        print(name, *tables(name).values(), sep="\n\n", end="\n\n")
