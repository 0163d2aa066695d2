"""Texts for a classifier, and sources that a language model answers from."""

from typing import Any, Literal

from seann.config.schema import Share
from seann.config.sections import ColumnNames, DataSection, SheetData
from seann.config.tasks import GivenTask
from seann.modalities.modality import Modality

Unit = Literal["auto", "word", "sentence"]


class TextData(SheetData):
    kind: Literal["text"]
    path: str
    task: GivenTask = "classification"
    target_col: ColumnNames | None = None
    text_col: str = "text"
    rationale_col: str | None = None
    unit: Unit = "auto"
    mask: bool | str = False
    truncate: bool = False
    test_share: Share | None = None

    def suit(self, model: Any) -> None:
        _require_fitted(model)


class AnswerData(DataSection):
    kind: Literal["answers"]
    path: str
    task: Literal["multilabel"] = "multilabel"  # of one label: the answer

    def suit(self, model: Any) -> None:
        _require_fitted(model)
        if model.kind != "huggingface":
            raise ValueError("model.kind: answers need a language model, of `kind: huggingface`")


def _require_fitted(model: Any) -> None:
    if model.train != "none" or model.kind == "custom":
        raise ValueError(
            "model: one for text is used as it is: of `kind: huggingface`, or a function of `kind: fitted`"
        )


_HEATMAPS = {"leave_one_out": {"class": "FeatureAblation"}, "lime": {"class": "Lime"}, "dsf": {"class": "FittedDSF"}}
TEXT = Modality(
    __name__,
    sections=(TextData, AnswerData),
    models=("huggingface", "fitted"),
    defaults={
        "model": {"kind": "huggingface", "name": "distilbert/distilbert-base-uncased-finetuned-sst-2-english"},
        "samples": 64,
        "explainers": {**_HEATMAPS, "random": {"class": "Random"}},
        "ensembles": {"sea": {"class": "SEA", "of": list(_HEATMAPS)}, "mean": {"class": "Mean", "of": list(_HEATMAPS)}},
        "metrics": ["deletion", "insertion", "comprehensiveness", "sufficiency", "sparseness"],
    },
    has_places=False,
    has_equal_features=False,
)
