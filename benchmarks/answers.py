"""`fit_dsf` beside ContextCite's lasso and boosted trees, on a language model's answers, for docs/redundancy.md."""

import argparse
import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.stats import wilcoxon
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Lasso
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import seann
from benchmarks.paired import print_row
from seann.modalities.text.spans import sentences_in
from seann.models.answering import Answering, Asked
from seann.models.libraries import described

SOURCES, UNSEEN = 20, 32
KINDS = ("copies", "paraphrases", "paragraphs", "together")
Value = Callable[[np.ndarray], np.ndarray]


class Problem(NamedTuple):
    sources: list[str]
    evidence: list[int]
    question: str
    answer: str


def sentences(record: dict[str, str]) -> list[str]:
    return [record["context"][start:stop] for start, stop in sentences_in(record["context"])]


def problems(records: list[dict[str, str]], kind: str) -> Iterator[Problem]:
    """From the paragraphs in which one sentence holds the answer. Short sentences of others fill the list up."""
    rng = np.random.default_rng(0)
    others = [sentence for record in records for sentence in sentences(record) if 5 < len(sentence.split()) < 18]
    for number, record in enumerate(records):
        own, question, answer = sentences(record), record["question"], record["answer"]
        holding = [sentence for sentence in own if answer in sentence]
        if len(holding) != 1 or len(holding[0].split()) > 45 or (kind == "paragraphs" and len(own) < 6):
            continue
        if kind == "paragraphs":
            yield Problem(own, [own.index(holding[0])], question, answer)
            continue
        restated = [f'The answer to "{question}" is {answer}.', f"Asked {question.lower()[:-1]}, experts say {answer}."]
        evidence = {
            "copies": holding * (1 + number % 3),
            "paraphrases": holding + restated[: 1 + number % 2],
            "together": [holding[0].replace(answer, "Zorblat"), f"Zorblat is another name for {answer}."],
        }[kind]
        unrelated = [sentence for sentence in others if answer not in sentence and sentence not in own]
        sources, order = [*evidence, *rng.choice(unrelated, SOURCES - len(evidence), False)], rng.permutation(SOURCES)
        yield Problem(
            [sources[place] for place in order], np.flatnonzero(order < len(evidence)).tolist(), question, answer
        )


def value_of(model: Answering, problem: Problem) -> Value:
    @torch.no_grad()
    def value(subsets: np.ndarray) -> np.ndarray:
        contexts = (" ".join(np.array(problem.sources)[subset]) for subset in subsets)
        return model([Asked(context, "", problem.question, problem.answer) for context in contexts])[:, 0].numpy()

    return value


def needs_its_evidence(model: Answering, problem: Problem) -> bool:
    """Else there is no right answer to find."""
    places = np.arange(len(problem.sources))
    whole, without = value_of(model, problem)(np.stack([places >= 0, ~np.isin(places, problem.evidence)]))
    return bool(whole - without > 2)


def scores(model: Answering, problem: Problem, budgets: tuple[int, ...]) -> Iterator[tuple[str, bool, bool, float]]:
    """Each method's name, whether all evidence is on top, whether it is grouped rightly, and R² on unseen subsets."""
    value, n, wanted = value_of(model, problem), len(problem.sources), problem.evidence
    subsets = np.random.default_rng(len(problem.question)).random((UNSEEN + 64, n)) < 0.5
    responses = value(subsets)

    def judged(name: str, predict: Value, credit: np.ndarray, is_grouped: bool) -> tuple[str, bool, bool, float]:
        on_top = sorted(np.argsort(-credit, kind="stable")[: len(wanted)]) == wanted
        return name, on_top, is_grouped, r2_score(responses[:UNSEEN], predict(subsets[:UNSEEN]))

    for budget in budgets:
        dsf = seann.fit_dsf(value, n, budget)
        own_groups = [group for group in dsf.groups if set(group) & set(wanted)]
        yield judged(f"DSF, {budget}", dsf, dsf.credit, own_groups == [wanted] * (len(wanted) > 1))
    tokens = len(model.tokenizer(problem.answer, add_special_tokens=False)["input_ids"])
    for calls in (*budgets, 64):
        given = subsets[UNSEEN:][:calls], responses[UNSEEN:][:calls]
        # ContextCite fits the log-odds for one token, with a penalty of 0.01.
        lasso = make_pipeline(StandardScaler(), Lasso(0.01 * tokens, max_iter=20_000)).fit(*given)
        yield judged(f"lasso, {calls}", lasso.predict, lasso[1].coef_ / lasso[0].scale_, False)
        if calls == 32:
            trees = GradientBoostingRegressor(random_state=0).fit(*given)
            yield judged("trees, 32", trees.predict, trees.feature_importances_, False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, help="JSONL, with a context, a question and an answer on each line")
    parser.add_argument("model")
    parser.add_argument("counts", type=int, nargs=4, help=f"of problems, for each of {', '.join(KINDS)}")
    chosen = parser.parse_args()
    torch.set_num_threads(1)
    source = described(chosen.model)
    model = Answering(source.model, source.tokenizer())
    records = [json.loads(line) for line in chosen.questions.read_text(encoding="utf-8").splitlines()]
    for kind, count in zip(KINDS, chosen.counts, strict=True):
        usable = islice((own for own in problems(records, kind) if needs_its_evidence(model, own)), count)
        found = [row for own in usable for row in scores(model, own, (24, 32) if kind == "copies" else (32,))]
        table = pd.DataFrame(found, columns=["method", "top", "grouped", "r2"])
        for method, own in table.groupby("method", sort=False):
            ahead = table.loc[table["method"] == "DSF, 32", "r2"].to_numpy() - own["r2"].to_numpy()
            paired = f"{np.median(ahead):+.2f} (p = {wilcoxon(ahead).pvalue:.2g})" if ahead.any() else ""
            counts = (f"{own[column].sum()}" for column in ("top", "grouped"))
            print_row(kind, len(own), method, *counts, f"{own['r2'].median():.2f}", paired)


if __name__ == "__main__":
    main()
