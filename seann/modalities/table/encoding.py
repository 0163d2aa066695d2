"""A table as model inputs. Every statistic comes from the training rows alone."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seann.basics.errors import InputError, blame
from seann.modalities.table import TableData, as_written, columns
from seann.modalities.table.codes import Codes
from seann.modalities.table.columns import MOST_CATEGORIES
from seann.modalities.table.footers import without_footers
from seann.reading import sheets, targets
from seann.reading.splits import split, strata
from seann.reading.survey import Survey, some
from seann.reading.targets import Targets

MOST_INPUT_VALUES = 100_000_000
_KEEP_APART = "list the column in `categorical_cols`"


def prepare(data: TableData, seed: int, survey: Survey | None = None) -> dict[str, Any]:
    """The arrays of the data artifact. `survey` is told what was left out or merged."""
    survey = survey or Survey()
    with blame(data.path):
        ids, features, (classes, labels) = _read(data, survey)
        pa.default_memory_pool().release_unused()  # the text's, which Arrow would keep for itself
        test = split(strata(labels), _copies(features, labels), data.test_share, seed)
        for name, values in features.items():
            survey.columns[name], survey.missing[name] = columns.kind_of(values), int(values.isna().sum())
        arrays = _encoded(features, ~test, survey) if data.encode is not False else _as_they_are(features)
    return arrays | {
        "ids": ids.astype(f"U{len(str(ids[-1]))}"),
        "labels": labels,
        "classes": classes,
        "train": ~test,
        "test": test,
        "names": np.array(list(features)),
        "background": _background(np.flatnonzero(~test), labels, data.background, seed),
    }


def _background(train: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Random rows that are spread evenly over the target. A few that are drawn freely can miss a class."""
    shuffled, count = np.random.default_rng(seed).permutation(train), min(count, len(train))
    by_target = shuffled[np.argsort(labels.reshape(len(labels), -1)[shuffled, 0], kind="stable")]
    return by_target[((np.arange(count) + 0.5) * len(train) / count).astype(int)]


def _as_they_are(features: dict[str, pd.Series]) -> dict[str, Any]:
    codes, rows = Codes.of(pd.DataFrame(features, copy=False))
    return {"inputs": rows, "columns": np.arange(len(features)), "codes": codes.as_json()}


def _encoded(features: dict[str, pd.Series], train: np.ndarray, survey: Survey) -> dict[str, Any]:
    """`cells` keeps the rows themselves, for the figures. There a date is its year, with a fraction."""
    parts: list[np.ndarray] = []
    for values in features.values():
        parts.append(_encode(values, train, survey))
        if sum(part.size for part in parts) > MOST_INPUT_VALUES:
            raise InputError(f"once its categories are encoded, the table is past {MOST_INPUT_VALUES:,} values")
    owner = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    inputs, parts = np.concatenate(parts, axis=1), []
    dates = {name: own.dt for name, own in features.items() if columns.kind_of(own) == "date"}
    years = {name: when.year + when.day_of_year / 366 for name, when in dates.items()}
    codes, cells = Codes.of(pd.DataFrame(features | years, copy=False))
    return {"inputs": inputs, "columns": owner, "codes": codes.as_json(), "cells": cells}


def _read(data: TableData, survey: Survey) -> tuple[np.ndarray, dict[str, pd.Series], Targets]:
    """For the rows that have a target: their numbers, the features and the targets."""
    frame = without_footers(sheets.read(data, targets.names(data.target_col)[0], survey), survey)
    wanted = [sheets.column(name, frame) for name in targets.names(data.target_col)]
    kinds, deleted = columns.declared(frame, data), columns.named(frame, data, "cols_to_delete")
    survey.columns_left_out |= dict.fromkeys(deleted, "it is in `cols_to_delete`")
    names = [name for name in frame if name not in {*wanted, *deleted}]
    exact = kinds.get(wanted[0]) == "category" or frame.attrs.get("typed", False)
    if data.task == "classification":
        answers = [targets.class_fields(frame[wanted[0]], data.missing, exact, _KEEP_APART)]
    else:
        answers = [targets.value_fields(frame[name], data.missing) for name in wanted]
    known = np.all([fields.codes >= 0 for fields in answers], 0)
    survey.leave_out("no target", (~known).sum())
    if not known.any():
        raise InputError(f"no row has a value for {some(wanted)}")

    # A regression's target has a say in the file's decimal mark.
    numeric = dict.fromkeys(wanted if data.task == "regression" else [], "number")
    for name, fields in zip(numeric, answers, strict=False):
        if not fields.match(".*[0-9].*").any():
            raise InputError(f"the target {name!r} is not numeric; is the task classification?")
    if data.encode is False:
        typed = as_written.typed(frame[[*names, *numeric]], kinds | numeric, data, survey)
        features = {str(name): values[known] for name, values in typed.items()}
    else:
        features = columns.read(frame, [*names, *numeric], kinds | numeric, data, survey, known)
    if data.task == "classification":
        found = targets.classes(answers[0], exact, _KEEP_APART, survey)
        if not 2 <= len(found.classes) <= max(20, known.sum() / 2):
            raise InputError(
                f"the target {wanted[0]!r} has {len(found.classes)} classes in {known.sum()} rows; check `task`"
            )
    elif data.task == "multilabel":
        found = targets.of_values([targets.applying(fields)[known] for fields in answers], data.task)
    else:
        found = targets.of_values([features.pop(name) for name in wanted], data.task)
    if not features:
        left_out = list(survey.columns_left_out.items())[:5]
        reasons = "".join(f"; {name!r} is left out, as {why}" for name, why in left_out)
        raise InputError(f"no column is left to explain{reasons}")
    return np.flatnonzero(known), features, found


def _copies(features: dict[str, pd.Series], labels: np.ndarray) -> np.ndarray:
    """A number for each row, shared by its copies, which must stay on one side of the split."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(features, copy=False), index=False).to_numpy()
    own = pd.util.hash_pandas_object(pd.DataFrame(labels), index=False).to_numpy()
    return pd.factorize(hashes ^ own)[0]


def _encode(values: pd.Series, train: np.ndarray, survey: Survey) -> np.ndarray:
    """One source column -> (rows, parts), centred on the training rows."""
    if columns.kind_of(values) == "category":
        return _one_hot(values, train, survey)
    if columns.kind_of(values) == "date":
        when = values.dt
        hour = when.hour + when.minute / 60
        parts = pd.concat([when.year, when.month, when.day, when.day_of_week, hour], axis=1, ignore_index=True)
    else:
        parts = values.to_frame()
    parts = parts.astype(float).fillna(parts[train].median()).fillna(0)
    centre, spread = parts[train].mean(), parts[train].std(ddof=0)
    varies = parts[train].max() > parts[train].min()
    return ((parts - centre) / spread.where(varies, 1)).to_numpy(np.float32)


def _one_hot(values: pd.Series, train: np.ndarray, survey: Survey) -> np.ndarray:
    """Missing cells are a category too. One that no training row has counts as rare, or else as none."""
    codes = pd.factorize(values)[0] + 1  # by first appearance, so that spelling can't reorder the inputs
    counts = np.bincount(codes[train], minlength=codes.max() + 1)
    own = np.flatnonzero(counts)
    crowded = len(own) >= MOST_CATEGORIES
    if crowded:
        own = np.sort(np.argsort(counts, kind="stable")[1 - MOST_CATEGORIES :])
        survey.notes.append(f"column {values.name!r}: all but its {len(own)} commonest categories count as one")
    places = np.full(len(counts), len(own))
    places[own] = np.arange(len(own))
    vectors = np.eye(len(own) + 1)[:, : len(own) + crowded]
    mean = np.bincount(places, counts, len(vectors)) @ vectors / counts.sum()
    return (vectors - mean).astype(np.float32)[places[codes]]
