"""A first config for a user's data, with comments on what to change."""

import re
from pathlib import Path
from typing import Any

import yaml

from seann.basics.errors import InputError, blame
from seann.config.files import WORKFLOW
from seann.modalities import modality_of
from seann.modalities.image import ImageData
from seann.modalities.image.listings import listing
from seann.reading.survey import Survey
lazy from seann.reading import sheets
lazy from seann.reading.fields import MISSING, Fields
lazy from seann.reading.numbers import Numbers

_TARGET_NAMES = ("target", "label", "y", "outcome", "survived", "species", "class")
_PRETRAINED = {"kind": "timm", "name": "resnet18.a1_in1k"}
_ANSWERING = {"kind": "huggingface", "name": "google/flan-t5-small"}
_OWN_NETWORK = '{kind: custom, factory: "my_model.py:build", weights: weights.safetensors}'
_OTHER_MODELS = {
    "images": ["{kind: huggingface, name: google/vit-base-patch16-224}", _OWN_NETWORK],
    "table": ["{kind: sklearn, name: sklearn.ensemble.RandomForestClassifier}", "{kind: fitted, path: model.skops}"],
    "text": ['{kind: fitted, factory: "my_model.py:build"}'],
    "answers": ["{kind: huggingface, name: HuggingFaceTB/SmolLM2-135M-Instruct}"],
    "arrays": [_OWN_NETWORK],
}
_ONE_LINE: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 1_000_000}
_COMMENTS = {
    "kind": "how it is read",
    "target_col": "the column to predict: check this",
    "task": "classification, multilabel or regression",
    "cols_to_delete": "columns that the model must not see, such as any that restate the target",
}


def draft(path: Path | None, target: str | None) -> str:
    if path is None:
        return (WORKFLOW / "config.yaml").read_text(encoding="utf-8")
    with blame(str(path)):
        data = _data(path, target)
    defaults, is_pictures = modality_of(data["kind"]).defaults, data["kind"] in ("images", "cub", "tiny_imagenet")
    model = _picture_model(data) if is_pictures else _ANSWERING if data["kind"] == "answers" else defaults["model"]
    name = re.sub(r"[^A-Za-z0-9]+", "_", path.resolve().stem).strip("_") or "mine"
    return "\n".join(
        [
            "# `seann check` shows what this reads and costs, and `seann --cores all` runs it.",
            f"name: {_inline(name)} # of its folder in results/",
            f"samples: {16 if is_pictures or data['kind'] == 'answers' else 128} # to explain, or all",
            "",
            "data:",
            *(_commented(key, value) for key, value in data.items()),
            "",
            "# The model to explain. The lines below it show others.",
            f"model: {_inline(model)}",
            *(f"# model: {other}" for other in _OTHER_MODELS["images" if is_pictures else data["kind"]]),
            *_section("explainers", "Each makes a map of every sample. Random is the control.", defaults),
            *_section("ensembles", "Each combines the maps in its `of`.", defaults),
            *_section("metrics", "Each scores every map.", defaults),
            "",
        ]
    )


def _commented(key: str, value: Any) -> str:
    line = f"  {key}: {_inline(value)}"
    return f"{line} # {_COMMENTS[key]}" if key in _COMMENTS else line


def _inline(value: Any) -> str:
    """On one line, with whatever quotes and escapes a user's text needs."""
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    return yaml.safe_dump([value], default_flow_style=True, default_style=style, **_ONE_LINE).strip()[1:-1]


def _section(key: str, comment: str, defaults: Any) -> list[str]:
    entries = defaults[key] if isinstance(defaults[key], dict) else {name: {} for name in defaults[key]}
    return ["", f"# {comment}", f"{key}:", *(f"  {name}: {_inline(entry)}" for name, entry in entries.items())]


def _data(path: Path, target: str | None) -> dict[str, Any]:
    if path.is_dir():
        if sum(1 for _ in path.rglob("*.txt")) > sum(1 for file in path.rglob("*") if file.is_file()) / 2:
            return {"kind": "text", "path": str(path)}
        marks = {"image_class_labels.txt": "cub", "wnids.txt": "tiny_imagenet"}
        return {"kind": next((marks[name] for name in marks if (path / name).is_file()), "images"), "path": str(path)}
    if path.suffix.lower() == ".npz":
        return {"kind": "arrays", "path": str(path), "task": "classification"}
    if path.suffix.lower() == ".jsonl":
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return {"kind": "answers" if '"question"' in file.readline() else "text", "path": str(path)}
    frame = sheets.read_file(path, target, Survey())
    lower = {name.lower(): name for name in frame}
    if "path" in lower:
        return {"kind": "images", "path": str(path)} | ({"target_col": target} if target else {})
    if "text" in lower:
        return {"kind": "text", "path": str(path)} | ({"target_col": target} if target else {})
    if len(lower) < 2:
        raise InputError("found one column; give a folder of pictures, a table or an npz file")
    likely = next((lower[name] for name in _TARGET_NAMES if name in lower), frame.columns[-1])
    column = sheets.column(target, frame) if target else likely
    fields = Fields.of(frame[column].astype(sheets.TEXT))
    fields = fields.without(fields.among(MISSING))
    task = "regression" if len(fields.texts) > 20 and fields.mostly(Numbers.of(fields).fits) else "classification"
    return {"kind": "table", "path": str(path), "target_col": column, "task": task, "cols_to_delete": []}


def _picture_model(data: dict[str, Any]) -> dict[str, Any]:
    """Labels of the user's own get a new head; numbers are taken for ImageNet's."""
    labels = {item.label for item in listing(ImageData(**data)) if item.label}
    are_imagenets = len(labels) > 20 and all(label.isdecimal() and int(label) < 1000 for label in labels)
    return _PRETRAINED | ({"train": "head"} if len(labels) > 1 and not are_imagenets else {})
