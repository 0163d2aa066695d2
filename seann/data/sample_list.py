"""A sheet that lists pictures: `path`, and optionally `label`, `mask`, a box and `split`."""

import difflib
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from seann.config import ImageData
from seann.data import cells, sheets, targets
from seann.errors import InputError

_SIZED = (("x", "y", "width", "height"), ("x", "y", "w", "h"))
_CORNERED = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))


def read(path: Path, held_out: Mapping[str, bool], data: ImageData) -> Iterator[tuple[Any, ...]]:
    """The fields of an `Item` for each row."""
    frame = sheets.read(path, "path").rename(columns=sheets.plain)
    if frame.columns.has_duplicates:
        raise InputError(f"the header names {frame.columns[frame.columns.duplicated()][0]!r} twice")
    for name in ("label", "mask", "split"):
        for near in difflib.get_close_matches(name, list(frame), 1, 0.7) if name not in frame else ():
            raise InputError(f"is the column {near!r} meant as {name!r}? Give it that name, or one unlike it")
    frame = frame.loc[:, [name == "path" or len(cells.tidy(frame[name])) > 0 for name in frame]]
    wanted = [sheets.column(name, frame) for name in targets.names(data.target_col or ["label"] * ("label" in frame))]
    labels, values = _targets(frame, wanted, data)
    sides = cells.categories(frame["split"]).str.lower().map(held_out) if "split" in frame else None
    masks = cells.tidy(frame["mask"]).index if "mask" in frame else ()
    boxes = _boxes(frame)
    seen: dict[str, Any] = {}
    for line, cell in frame["path"].items():
        picture = _file(path.parent, cell, line)
        if seen.setdefault(picture, line) != line:
            raise InputError(f"lines {seen[picture]} and {line} both list {picture}")
        if sides is not None and pd.isna(sides[line]):
            raise InputError(f"line {line}: split is {frame['split'][line]!r}; write one of {', '.join(held_out)}")
        yield (
            picture,
            labels.get(line),
            _file(path.parent, frame["mask"][line], line) if line in masks else None,
            boxes.get(line),
            None if sides is None else bool(sides[line]),
            values.get(line),
        )


def _targets(frame: pd.DataFrame, wanted: list[str], data: ImageData) -> tuple[dict[Any, str], dict[Any, Any]]:
    """By line: its class, or else its values."""
    if not wanted:
        return {}, {}
    task = "classification" if data.task == "multilabel" and not data.target_col else data.task
    numeric = cells.numbers(frame[wanted]) if task == "regression" else {}
    classes, labels, known = targets.read(frame, wanted, task, numeric, exact=False)
    for line in frame.index[~known]:
        raise InputError(f"line {line} has no label, and other lines have")
    if task == "classification":
        return dict(zip(frame.index, classes[labels].tolist(), strict=True)), {}
    return {}, dict(zip(frame.index, map(tuple, labels.reshape(len(labels), -1).tolist()), strict=True))


def _file(root: Path, cell: str, line: object) -> str:
    written = PurePosixPath(str(cell).replace("\\", "/")).as_posix()
    for name in (written, unicodedata.normalize("NFC", written), unicodedata.normalize("NFD", written)):
        if (root / name).is_file():
            return name
    raise InputError(f"line {line}: no such file: {cell!r}, relative to {root}")


def _boxes(frame: pd.DataFrame) -> dict[Any, tuple[float, ...]]:
    names = next((list(option) for option in (*_CORNERED, *_SIZED) if set(option) <= set(frame)), None)
    if names is None:
        for stray in set(frame) & {"box", "bbox", "x", "xmin", "x1", "xmax", "x2"}:
            raise InputError(
                f"{stray!r} is not a whole box; use the columns x, y, width, height or xmin, ymin, xmax, ymax"
            )
        return {}
    values = pd.DataFrame(cells.numbers(frame[names]), frame.index, names)
    given = frame.index.isin(cells.tidy(frame[names].stack()).index.get_level_values(0))
    values = values[given]
    if tuple(names) in _SIZED:
        values[names[2:]] += values[names[:2]].to_numpy()
    boxes = dict(zip(values.index, map(tuple, values.to_numpy().tolist()), strict=True))
    for line, (left, top, right, bottom) in boxes.items():
        if not (left <= right and top <= bottom):
            raise InputError(f"line {line}: the box ({', '.join(names)}) lacks a number or has a negative size")
    if boxes and values.max().max() <= 1:
        raise InputError("the boxes look like shares of the picture; give them in pixels")
    return boxes
