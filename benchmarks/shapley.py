"""`seann.explain` beside `shap.Explainer` on a Pipeline, for docs/tables.md. One core."""

import argparse
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import seann
from benchmarks.paired import print_row


def made_up(informative: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """100 columns, of which every tenth is text."""
    numbers, labels = make_classification(8000, 100, n_informative=informative, random_state=seed)
    rows = pd.DataFrame(numbers).add_prefix("x")
    return rows.assign(
        **{name: pd.qcut(rows[name], 4, list("abcd")).astype(str) for name in rows.columns[::10]}
    ), labels


def fitted(rows: pd.DataFrame, labels: Any) -> Any:
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")
    columns = make_column_transformer(texts, remainder=StandardScaler())
    return make_pipeline(columns, HistGradientBoostingClassifier(random_state=0)).fit(rows, labels)


def by_shap(model: Any, rows: pd.DataFrame, background: pd.DataFrame) -> Callable[[slice], np.ndarray]:
    """SHAP takes only numbers, so text goes in as codes."""
    both = pd.concat([background, rows])
    codes = {name: pd.factorize(both[name]) for name in both.select_dtypes(exclude="number")}
    numbers = both.assign(**{name: own[0] for name, own in codes.items()}).to_numpy(float)

    def predict(cells: np.ndarray) -> np.ndarray:
        frame = pd.DataFrame(cells, columns=both.columns)
        texts = {name: own[1].take(frame[name].astype(int)) for name, own in codes.items()}
        return model.predict_proba(frame.assign(**texts))[:, 1]

    explainer = shap.Explainer(predict, numbers[: len(background)], seed=0)
    return lambda part: explainer(numbers[len(background) :][part], silent=True).values


def timed(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    started = time.process_time()
    values = work()
    return values, (time.process_time() - started) / len(values)


def compare(name: str, rows: pd.DataFrame, labels: Any, budgets: list[int | None]) -> None:
    """An error is the distance from values with 50 times our rows, over those values' norm."""
    model, background, chosen = fitted(rows[:6000], labels[:6000]), rows[:100], rows[6000:6100]

    def ours(count: int, **options: Any) -> np.ndarray:
        return seann.explain(model, chosen[:count], model.classes_[1], background, **options).values

    reference, theirs = ours(12, budget=300_000, seed=1), by_shap(model, chosen, background)
    theirs(slice(1))  # compiles its loops

    def error(values: np.ndarray) -> str:
        return f"{np.linalg.norm(values[:12] - reference) / np.linalg.norm(reference):.1%}"

    values, slow = timed(lambda: theirs(slice(12)))
    for budget in budgets:
        own, quick = timed(lambda budget=budget: ours(100, budget=budget))
        print_row(
            name,
            budget or "default",
            f"{1000 * slow:.0f}",
            error(values),
            f"{1000 * quick:.1f}",
            error(own),
            f"{slow / quick:.1f}×",
        )


def growth(rows: pd.DataFrame, labels: Any) -> None:
    model = fitted(rows, labels)
    for count in (100, 1000, 10_000):
        chosen = rows.sample(count, replace=True, random_state=0)
        seconds = timed(lambda chosen=chosen: seann.explain(model, chosen, background=rows[:100]).values)[1]
        print_row(
            f"{count:,} rows",
            f"{1000 * seconds:.1f} ms a row",
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adult", type=Path, help="the census table, with a header and the target `income`")
    adult = pd.read_csv(parser.parse_args().adult)
    income = adult.pop("income")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        compare("adult, 14 columns", adult, income, [None])
        for informative in (10, 40):
            compare(f"100 columns, {informative} informative", *made_up(informative, 0), [None, 24_000])
        growth(adult, income)
