"""A sheet that lists pictures: `path`, and optionally `label`, `mask`, a box and `split`."""

import difflib
import unicodedata
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from seann.basics.errors import InputError, refuse_all
from seann.modalities.image import ImageData
from seann.modalities.image.folders import Box, Item
from seann.reading import sheets, targets
from seann.reading.rows import plain
from seann.reading.splits import side_of
from seann.reading.survey import Survey, some

_SIZED = (("x", "y", "width", "height"), ("x", "y", "w", "h"))
_CORNERED = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_KEEP_APART = "list every class in `classes`"


def read(data: ImageData, survey: Survey) -> list[Item]:
    frame = sheets.read(data, "path", survey).rename(columns=plain)
    if frame.columns.has_duplicates:
        raise InputError(f"the header names {frame.columns[frame.columns.duplicated()][0]!r} twice")
    wanted = [sheets.column(name, frame) for name in targets.names(data.target_col or [])]
    for name in ("label", "mask", "split")[bool(wanted) :]:
        for near in difflib.get_close_matches(name, set(frame) - set(wanted), 1, 0.7) if name not in frame else ():
            raise InputError(f"is the column {near!r} meant as {name!r}? Give it that name, or one unlike it")
    frame = frame.loc[:, [name == "path" or len(targets.value_fields(frame[name], ()).texts) > 0 for name in frame]]
    wanted = wanted or ["label"] * ("label" in frame)
    box = next((list(option) for option in (*_CORNERED, *_SIZED) if set(option) <= set(frame)), [])
    if ignored := [name for name in frame if name not in ("path", "mask", "split", *wanted, *box)]:
        survey.notes.append(f"ignored the list's column(s) {some(ignored)}")

    root = Path(str(data.path)).parent
    paths = _files(root, frame["path"].astype(str))
    if paths.duplicated().any():
        lines = paths.index[paths == paths[paths.duplicated()].iloc[0]]
        raise InputError(f"lines {lines[0]} and {lines[1]} both list {paths[lines[0]]}")
    masks = _files(root, _valued(frame["mask"])) if "mask" in frame else {}
    sides = _sides(frame["split"], data) if "split" in frame else {}
    boxes, (labels, values) = _boxes(frame, box, data, survey), _targets(frame, wanted, data, survey)
    fields = [dict(part.items()) for part in (labels, masks, boxes, sides, values)]
    return [Item(path, *(field.get(line) for field in fields)) for line, path in paths.items()]


def _valued(column: pd.Series) -> pd.Series:
    return column[targets.value_fields(column, ()).codes >= 0].astype(str)


def _files(root: Path, fields: pd.Series) -> pd.Series:
    def found(cell: str) -> str | None:
        written = PurePosixPath(cell.replace("\\", "/")).as_posix()
        forms = (written, unicodedata.normalize("NFC", written), unicodedata.normalize("NFD", written))
        return next((name for name in forms if (root / name).is_file()), None)

    names = fields.astype(object).map(found)
    refuse_all(
        [f"line {line}: no such file: {cell!r}, relative to {root}" for line, cell in fields[names.isna()].items()]
    )
    return names


def _sides(column: pd.Series, data: ImageData) -> pd.Series:
    """By line, whether the picture is held out."""
    sides = {text: side_of(str(text), data.splits) for text in column.unique()}
    for line, text in column[[sides[text] is None for text in column]].items():
        raise InputError(f"line {line}: split is {text!r}; write train or test, or say which it is in `splits`")
    return column.map(sides).astype(bool)


def _targets(frame: pd.DataFrame, wanted: list[str], data: ImageData, survey: Survey) -> tuple[Any, Any]:
    """By line: its class, or else its values."""
    if not wanted:
        return {}, {}
    one_class = data.task == "classification" or (data.task == "multilabel" and not data.target_col)
    if one_class:
        columns = [targets.class_fields(frame[wanted[0]], data.missing, data.classes is not None, _KEEP_APART)]
    else:
        columns = [targets.value_fields(frame[name], data.missing) for name in wanted]
    for line in frame.index[np.any([fields.codes < 0 for fields in columns], 0)]:
        raise InputError(f"line {line} has no label, and other lines have")
    if one_class:
        return columns[0].by_row(columns[0].texts), {}
    regression = data.task == "regression"
    values = targets.read_numbers(frame, wanted, data, survey) if regression else map(targets.applying, columns)
    return {}, dict(zip(frame.index, zip(*values, strict=True), strict=True))


def _boxes(frame: pd.DataFrame, names: list[str], data: ImageData, survey: Survey) -> dict[Any, Box]:
    if not names:
        for stray in set(frame) & {"box", "bbox", "x", "xmin", "x1", "xmax", "x2"}:
            raise InputError(
                f"{stray!r} is not a whole box; use the columns x, y, width, height or xmin, ymin, xmax, ymax"
            )
        return {}
    values = pd.concat(targets.read_numbers(frame, names, data, survey), axis=1).dropna(how="all")
    if tuple(names) in _SIZED:
        values[names[2:]] += values[names[:2]].to_numpy()
    boxes = dict(zip(values.index, map(tuple, values.to_numpy().tolist()), strict=True))
    for line, (left, top, right, bottom) in boxes.items():
        if not (left <= right and top <= bottom):
            raise InputError(f"line {line}: the box ({', '.join(names)}) lacks a number or has a negative size")
    if boxes and values.max().max() <= 1:
        raise InputError("the boxes look like shares of the picture; give them in pixels")
    return boxes
