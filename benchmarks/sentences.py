"""`seann.explain` beside leave-one-out, LIME and SHAP on a text classifier, for docs/text.md. One core."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap
import torch
import transformers
from lime.lime_text import LimeTextExplainer

import seann
from benchmarks.paired import by_sample, difference, print_row, ratio
from seann.modalities.text.spans import words_in

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LIME_SAMPLES = 500  # a tenth of its default, which would take a minute a sentence


def rivals(pipeline: Any) -> dict[str, Callable[[str, int], np.ndarray]]:
    """Each gives one value for each of our words."""

    @torch.no_grad()
    def probabilities(texts: list[str]) -> np.ndarray:
        batches = (list(texts[start : start + 32]) for start in range(0, len(texts), 32))
        tokens = (pipeline.tokenizer(batch, padding=True, return_tensors="pt") for batch in batches)
        return torch.cat([pipeline.model(**own).logits.softmax(1) for own in tokens]).numpy()

    def by_lime(text: str, output: int) -> np.ndarray:
        words = [text[start:stop] for start, stop in words_in(text)]
        explainer = LimeTextExplainer(bow=False, split_expression=lambda _: words, mask_string="", random_state=0)
        found = explainer.explain_instance(
            text, probabilities, [output], num_features=len(words), num_samples=LIME_SAMPLES
        )
        return np.array([weight for _, weight in sorted(found.as_map()[output])])

    partition = shap.Explainer(probabilities, shap.maskers.Text(pipeline.tokenizer), seed=0)

    def by_shap(text: str, output: int) -> np.ndarray:
        values = partition([text], silent=True).values[0, :, output]
        starts, stops = np.array(pipeline.tokenizer(text, return_offsets_mapping=True)["offset_mapping"]).T
        return np.array(
            [values[(starts >= start) & (stops > starts) & (starts < stop)].sum() for start, stop in words_in(text)]
        )

    return {"LIME": by_lime, "SHAP": by_shap}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="a CSV file with a column `text`")
    parser.add_argument("count", type=int, help="of sentences, from the top")
    chosen = parser.parse_args()
    torch.set_num_threads(1)
    pipeline, texts = (
        transformers.pipeline(model=MODEL, task="text-classification"),
        pd.read_csv(chosen.sentences)["text"][: chosen.count].tolist(),
    )
    outputs = [own.output for own in seann.explain(pipeline, texts, method="Random")]
    methods: dict[str, Callable[[], Any]] = {
        "default": lambda: seann.explain(pipeline, texts),
        "leave-one-out": lambda: seann.explain(pipeline, texts, method="FeatureAblation"),
    }
    for name, rival in rivals(pipeline).items():
        rival("a warm start", 0)
        methods[name] = lambda rival=rival: list(map(rival, texts, outputs, strict=True))
    maps, seconds = {}, {}
    for name, explain in methods.items():
        started = time.process_time()
        maps[name], seconds[name] = explain(), (time.process_time() - started) / len(texts)
    scores = by_sample(seann.evaluate(pipeline, texts, maps, metrics=["deletion", "insertion"]))
    for name in methods:
        ours, theirs = scores["deletion", "default"], scores["deletion", name]
        compared = (
            ("", "")
            if name == "default"
            else (ratio(ours, theirs), difference(scores["insertion", "default"], scores["insertion", name]))
        )
        print_row(
            name, f"{seconds[name]:.2f}", f"{theirs.mean():.3f}", f"{scores['insertion', name].mean():.3f}", *compared
        )


if __name__ == "__main__":
    main()
