"""Texts in memory."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch

from seann.basics.errors import blame
from seann.modalities.case import Case, Request
from seann.modalities.explanation import Explanation
from seann.modalities.text import coding, preparing
from seann.modalities.text.coding import Text
from seann.modalities.text.explanation import TextExplanation
from seann.modalities.text.features import Sources, Words
from seann.models.answering import Answering
from seann.models.check import Findings
from seann.models.libraries import HuggingFace
from seann.models.outputs import Reading
from seann.models.predictor import Predictor
from seann.models.reading_text import TextClassifier
from seann.models.wrapping import Decoding


class TextCase(Case):
    best_method = "FittedDSF"
    texts: list[Text]

    def __init__(self, request: Request, given: Sequence[str]) -> None:
        source, model, tokenizer = request.source, request.source.model, None
        if isinstance(source, HuggingFace):
            tokenizer = source.tokenizer()
            with blame("model"):
                model = TextClassifier(model, tokenizer)
        self.texts, self.ids = [], range(len(given))
        for place, text in enumerate(given):
            with blame(f"inputs[{place}]"):
                read = text if tokenizer is None else preparing.fitting(text, tokenizer, model.limit, request.truncate)
                self.texts.append(preparing.as_text(read, request.unit))
        if cut := [place for place, text in enumerate(given) if len(self.texts[place].text) < len(text)]:
            warnings.warn(f"{len(cut)} text(s) are cut to what the model reads: {cut[:10]}", stacklevel=5)
        self.features = Words(max(len(text.spans) for text in self.texts), preparing.mask_of(request.mask, tokenizer))
        self.model = request.predictor(model, self.features)
        self.inputs = self.model.accept(torch.from_numpy(coding.encode(self.texts)))

    def explanations(self, places: range, found: list[dict[str, Any]]) -> list[Explanation]:
        made: list[Explanation] = []
        for (text, spans, further), own in zip((self.texts[place] for place in places), found, strict=True):
            own |= {name: own[name][: len(spans)] for name in ("by_feature", "standard_errors") if name in own}
            question = next(iter(further), None)
            features = [text[start:stop] for start, stop in spans]
            made.append(
                TextExplanation(text=text, spans=list(map(list, spans)), features=features, question=question, **own)
            )
        return made


class AnswerCase(TextCase):
    """The model is ours, and each of its rows is costly. So it is neither checked nor copied."""

    def __init__(self, answering: Answering, text: Text) -> None:
        self.texts, self.ids, self.features = [text], [0], Sources(len(text.spans))
        self.inputs = torch.from_numpy(coding.encode(self.texts))
        findings = Findings("network", Reading("multilabel"), 1, "it reads text", plain_gradient=False)
        self.model = Predictor(Decoding(answering, self.features.decode), None, findings, self.features)
