"""Texts for the pipeline. What takes long to import is imported where it is used, since planning comes here."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from seann.basics.errors import InputError, blame
from seann.config.sections import FeatureSettings
from seann.modalities.reader import Arrays, Dataset, Digests, Preprocessing, Reader
from seann.modalities.text import AnswerData, TextData, coding, preparing
from seann.modalities.text.coding import Text
from seann.models import hub
from seann.reading.survey import Survey
lazy from seann.modalities.text import files
lazy from seann.models.answering import Answering
lazy from seann.models.reading_text import TextClassifier


class TextReader(Reader):
    is_self_contained = True

    def __init__(self, data: TextData | AnswerData) -> None:
        self.data = data

    def sources(self, digests: Digests) -> Any:
        path = Path(self.data.path)
        with blame("data.path"):
            files = sorted(path.rglob("*.[tT][xX][tT]")) if path.is_dir() else [path]
            return [(str(file.relative_to(path)), digests.file(file)) for file in files]

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        return files.prepare(self.data, share, seed, survey)

    def preprocessing(self, model: Any, arrays: Arrays) -> Preprocessing:
        """Where texts are cut, what masks a word, and the sizes that all rows are padded to."""
        records, cuts, mask = _records(arrays), dict[str, int](), None
        if isinstance(self.data, TextData):
            tokenizer = hub.tokenizer_of(model.name) if model.kind == "huggingface" else None
            mask = preparing.mask_of(self.data.mask, tokenizer)
            limit = hub.most_tokens(tokenizer, hub.fetched("AutoConfig", model.name)) if tokenizer else 0
            for index in np.flatnonzero(arrays["test"]).tolist() if tokenizer else ():
                with blame(f"sample {str(arrays['ids'][index])!r} of {self.data.path}"):
                    read = preparing.fitting(records[index]["given"], tokenizer, limit, self.data.truncate)
                cuts |= {str(index): len(read)} if read != records[index]["given"] else {}
        texts = []
        for index, record in enumerate(records):
            with blame(f"sample {str(arrays['ids'][index])!r} of {self.data.path}"):
                texts.append(self.text_of(record, cuts.get(str(index))))
        width = max(len(text.text) + sum(1 + len(part) for part in text.further) for text in texts)
        return {"cuts": cuts, "mask": mask, "width": width, "count": max(len(text.spans) for text in texts)}

    def text_of(self, record: dict[str, Any], cut: int | None) -> Text:
        if isinstance(self.data, AnswerData):
            return preparing.as_sources(*record["given"])
        return preparing.as_text(record["given"][:cut], self.data.unit)

    def around(self, network: Any, model: Any) -> Any:
        if model.kind != "huggingface":
            return network
        with blame("model"):
            if network.main_input_name != "input_ids":
                raise InputError("it doesn't read text")
            kind = Answering if isinstance(self.data, AnswerData) else TextClassifier
            return kind(network, hub.tokenizer_of(model.name))

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _Texts(arrays, self, preprocessing)


def _records(arrays: Arrays) -> list[dict[str, Any]]:
    return json.loads(arrays["records"].tobytes())


class _Texts(Dataset):
    reader: TextReader
    preprocessing: dict[str, Any]

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        return _records(self.arrays)

    @property
    def notes(self) -> list[str]:
        cuts = self.preprocessing["cuts"]
        return [f"{len(cuts):,} text(s) are cut to what the model reads"] if cuts else []

    def _texts(self, indices: np.ndarray) -> list[Text]:
        cuts = self.preprocessing["cuts"]
        return [self.reader.text_of(self.records[index], cuts.get(str(index))) for index in indices.tolist()]

    def raw(self, indices: np.ndarray) -> np.ndarray:
        return coding.encode(self._texts(indices), self.preprocessing["width"])

    def beside(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return {"counts": np.array([len(text.spans) for text in self._texts(indices)], int)}

    @property
    def has_masks(self) -> bool:
        return any(record["marked"] for record in self.records)

    def masks(self, indices: np.ndarray) -> np.ndarray:
        masks = np.zeros((len(indices), self.preprocessing["count"]), bool)
        for mask, index, text in zip(masks, indices, self._texts(indices), strict=True):
            marked = self.records[index]["marked"]
            mask[: len(text.spans)] = [
                any(start < end and begin < stop for begin, end in marked) for start, stop in text.spans
            ]
        return masks

    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        own, are_sources = self.preprocessing, isinstance(self.reader.data, AnswerData)
        return {"grid": [own["count"]], "width": own["width"], "mask": own["mask"] or "", "are_sources": are_sources}


reader_of = TextReader
