"""`seann.explain_answer`: which sources a language model's answer rests on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

from seann.api.explaining import entry_for, explained
from seann.basics.errors import InputError, blame
from seann.modalities.explanation import Explanation
from seann.modalities.text import preparing
from seann.modalities.text.case import AnswerCase
from seann.models.answering import Answering, Asked
from seann.models.libraries import HuggingFace, described
from seann.models.numerics import full_precision


@full_precision()
def explain_answer(
    model: Any,
    sources: str | Sequence[str],
    question: str,
    answer: str | None = None,
    budget: int | None = 32,
    *,
    tokenizer: Any = None,
    method: str | Mapping[str, Any] = "FittedDSF",
    seed: int = 0,
) -> Explanation:
    """One explanation, with a value for each source, and `groups` of sources that stand in for each other.

    `model` is a causal or encoder-decoder model of Hugging Face's: an object, a pipeline or a name. `sources` is a
    list, or one text that is split into sentences. Without an `answer`, the model's own is explained.
    """
    entry, text = entry_for(method), preparing.as_sources(sources, question, answer)
    source = described(model)
    with blame("model"):
        if not isinstance(source, HuggingFace):
            raise InputError("give a language model of Hugging Face's; for any other, `seann.fit_dsf` takes a function")
        answering = Answering(source.model, tokenizer or source.tokenizer())
    with _evaluating(source.model):
        name = answering.answer_to(Asked(text.text, text.text, *text.further))
        own_budget = budget if entry.plugin in ("FittedDSF", "Shapley", "ProbedSEA") else None
        return explained(AnswerCase(answering, text), entry, 0, [name], own_budget, seed)[0]


@contextmanager
def _evaluating(network: nn.Module) -> Iterator[None]:
    """A language model is too large to copy, so each layer's mode is put back."""
    modes = {layer: layer.training for layer in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode
