"""Read texts, or questions with their sources, from a sheet, a JSONL file or a folder."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seann.basics.errors import InputError, blame
from seann.modalities.text import AnswerData, TextData, preparing
from seann.modalities.text.spans import words_in
from seann.reading import delimited, sheets, targets
from seann.reading.rows import within_limits
from seann.reading.splits import split, strata
from seann.reading.survey import Survey
from seann.reading.targets import Targets

_KEEP_APART = "spell the classes alike"


def texts_in(folder: Path) -> list[Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".txt" and path.is_file())
    return [
        path for path in found if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


def read_text(path: Path, encoding: str | None = None, survey: Survey | None = None) -> str:
    within_limits(size=path.stat().st_size)
    content = path.read_bytes()
    text = content.decode(encoding or delimited.encoding_of(content, survey or Survey())) if content else ""
    return re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))


def frame_of(data: TextData, survey: Survey) -> pd.DataFrame:
    """A row a text, indexed by its id: its path in a folder, or else its number from 0."""
    path = Path(data.path)
    if path.is_dir():
        names, rows = [file.relative_to(path) for file in texts_in(path)], []
        for name in names:
            with blame(str(name)):
                rows.append({data.text_col: read_text(path / name, data.encoding, survey).strip()})
        frame = pd.DataFrame(rows, [name.as_posix() for name in names], [data.text_col])
        labels = [name.parent.name for name in names]
        return frame.assign(label=labels) if len(set(labels)) > 1 else frame
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return pd.DataFrame([record for _, record in _records(path, data.encoding, survey)], dtype=object)
    return sheets.read(data, data.text_col, survey, has_prose=True).reset_index(drop=True)


def plain_texts(path: Path) -> list[str]:
    """Where there is no config."""
    if path.suffix.lower() == ".txt":
        frame = pd.DataFrame({"text": filter(None, [read_text(path).strip()])})
    else:
        frame = frame_of(TextData(kind="text", path=str(path)), Survey())
    if frame.empty:
        raise InputError("found no text")
    return [text if isinstance(text, str) else "" for text in frame[sheets.column("text", frame)]]


def _records(path: Path, encoding: str | None, survey: Survey) -> Iterator[tuple[int, dict[str, Any]]]:
    if not (text := read_text(path, encoding, survey)).strip():
        raise InputError("the file is empty")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with blame(f"line {number}, which must be one JSON object"):
                if not isinstance(record := json.loads(line), dict):
                    raise InputError(f"it is a {type(record).__name__}")
            yield number, record


def prepare(data: TextData | AnswerData, share: float, seed: int, survey: Survey) -> dict[str, Any]:
    """The arrays of the data artifact. `records` has, as JSON, each sample's arguments and its marked spans."""
    with blame(data.path):
        found = _answers(data, survey) if isinstance(data, AnswerData) else _texts(data, survey)
        ids, records, (classes, labels) = found
        if not records:
            raise InputError("found no text")
        copies = pd.factorize(np.array([str(record["given"]) for record in records], object))[0]
        test = split(strata(labels), copies, share, seed)
    survey.is_split_by_seed = share < 1
    as_bytes = np.frombuffer(json.dumps(records).encode(), np.uint8)
    return {
        "ids": np.array(ids, str),
        "labels": labels,
        "classes": classes,
        "train": ~test,
        "test": test,
        "records": as_bytes,
    }


def _texts(data: TextData, survey: Survey) -> tuple[list[Any], list[dict[str, Any]], Targets]:
    frame = frame_of(data, survey)
    texts = frame[sheets.column(data.text_col, frame)]
    has_words = np.array([isinstance(text, str) and bool(words_in(text[:1000])) for text in texts], bool)
    survey.leave_out("no text", (~has_words).sum())
    frame, default = frame[has_words], [name for name in frame if str(name).lower() == "label"]
    wanted = [sheets.column(name, frame) for name in targets.names(data.target_col or default)]
    found = Targets(np.array([], str), np.full(len(frame), -1))
    if wanted and data.task == "classification":
        fields = targets.class_fields(frame[wanted[0]].infer_objects(), data.missing, False, _KEEP_APART)
        survey.leave_out("no target", (fields.codes < 0).sum())
        frame, found = frame[fields.codes >= 0], targets.classes(fields, False, _KEEP_APART, survey)
    elif wanted and data.task == "multilabel":
        found = targets.of_values(
            [targets.applying(targets.value_fields(frame[name], data.missing)) for name in wanted], data.task
        )
    elif wanted:
        frame.attrs.setdefault("point", True)
        found = targets.of_values(targets.read_numbers(frame, wanted, data, survey), data.task)
    marks = frame[sheets.column(data.rationale_col, frame)] if data.rationale_col else [None] * len(frame)
    records = []
    for name, text, marked in zip(frame.index, frame[texts.name], marks, strict=True):
        with blame(f"sample {name!r}"):
            records.append({"given": text, "marked": _marked(text, marked)})
    return list(frame.index), records, found


def _answers(data: AnswerData, survey: Survey) -> tuple[list[Any], list[dict[str, Any]], Targets]:
    records = []
    for number, record in _records(Path(data.path), None, survey):
        with blame(f"line {number}"):
            sources = record.get("sources") or record.get("context")
            if not (sources and "question" in record):
                raise InputError("expected a `question`, with `sources` or a `context`")
            given: list[Any] = [sources, record["question"], record.get("answer")]
            text = preparing.as_sources(*given)
            evidence = [text.spans[mark] if isinstance(mark, int) else mark for mark in record.get("evidence", [])]
            records.append({"given": given, "marked": _marked(text.text, evidence)})
    return list(range(len(records))), records, Targets(np.array([], str), np.full(len(records), -1))


def _marked(text: str, marks: Any) -> list[tuple[int, int]]:
    """From a list of phrases or of [start, stop] pairs. In a cell that is JSON, or phrases between bars."""
    if isinstance(marks, str):
        marks = json.loads(marks) if marks.startswith("[") else list(filter(None, map(str.strip, marks.split("|"))))
    spans = []
    for mark in marks if isinstance(marks, list) else ():
        if not isinstance(mark, str):
            start, stop = mark
            found = [(start, stop)] if 0 <= start < stop <= len(text) else []
        else:
            whole = re.finditer(rf"(?<!\w){re.escape(mark)}(?!\w)", text)
            found = [match.span() for match in whole] or [match.span() for match in re.finditer(re.escape(mark), text)]
        if not found:
            raise InputError(f"the rationale {mark!r} is not in its text")
        spans += found
    return spans
