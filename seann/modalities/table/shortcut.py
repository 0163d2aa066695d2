"""Run a Pipeline's first steps once for each row, and not for each mixture of rows.

Most steps treat each column by itself, as a scaler or a one-hot encoder does. Mixing the rows that they put out is then
the same as mixing those that they take. That is tested, on the model's own answers.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from seann.modalities.table.codes import Codes, coded, decoded
from seann.models.wrapping import Estimator

_MOST_VALUES = 50_000_000
_MIXTURES = 500


class Shortcut(NamedTuple):
    last_step: Any
    rows: np.ndarray  # as the last step takes them, but grouped by column. A column without any has one zero
    owner: list[int]  # the column of each of their values
    order: np.ndarray  # where each of the last step's inputs lies in `rows`
    is_sparse: bool

    def decode(self, rows: np.ndarray) -> Any:
        own = decoded(rows[:, self.order] if self.is_reordered else rows)
        return sparse.csr_matrix(own) if self.is_sparse else own

    @property
    def is_reordered(self) -> bool:
        return not np.array_equal(self.order, np.arange(len(self.owner)))


def shortcut_for(pipeline: Any, codes: Codes, rows: np.ndarray) -> Shortcut | None:
    if type(pipeline).__module__ != "sklearn.pipeline" or len(getattr(pipeline, "steps", ())) < 2:
        return None
    whole = Estimator(pipeline, None, None)

    def transformed(some: np.ndarray) -> Any:
        return pipeline[:-1].transform(whole.own_columns(codes.frame(some)))

    with suppress(Exception):  # whatever fails here fails again on the long way, which then names it
        first = transformed(rows[:1])
        if hasattr(first, "columns") or len(rows) * first.shape[1] > _MOST_VALUES:
            return None
        found = _regrouped(pipeline[-1], rows, lambda some: _numbers(transformed(some)), sparse.issparse(first))
        sources = np.random.default_rng(0).integers(len(rows), size=(_MIXTURES, rows.shape[1]))
        mixed_after = found.decode(np.take_along_axis(found.rows, sources[:, found.owner], 0))
        mixed_before = whole.own_columns(codes.frame(np.take_along_axis(rows, sources, 0)))
        short, long = getattr(pipeline[-1], whole.method)(mixed_after), getattr(pipeline, whole.method)(mixed_before)
        if np.allclose(short, long, rtol=1e-9, atol=1e-12):
            return found
    return None


def _regrouped(last_step: Any, rows: np.ndarray, transform: Any, is_sparse: bool) -> Shortcut:
    outputs = transform(rows)
    owner = _owners(rows, outputs, transform)
    unused = np.setdiff1d(np.arange(rows.shape[1]), owner)
    owner = np.concatenate([owner, unused])
    grouped = np.argsort(owner, kind="stable")
    own_rows = np.pad(outputs, [(0, 0), (0, len(unused))])[:, grouped]
    return Shortcut(last_step, own_rows, owner[grouped].tolist(), grouped.argsort()[: outputs.shape[1]], is_sparse)


def _numbers(outputs: Any) -> np.ndarray:
    return coded(np.asarray(outputs.toarray() if sparse.issparse(outputs) else outputs, float))


def _owners(rows: np.ndarray, outputs: np.ndarray, transform: Any) -> np.ndarray:
    """The column that each output follows, from the rows in which it is lowest and highest."""
    lowest, highest = outputs.argmin(0), outputs.argmax(0)
    ends, own_pair = np.unique(np.stack([lowest, highest], 1), axis=0, return_inverse=True)
    count = rows.shape[1]
    if len(ends) * count * outputs.shape[1] > _MOST_VALUES:
        raise ValueError("too wide to be worth testing")
    swapped = np.where(np.eye(count, dtype=bool), rows[ends[:, 1], None], rows[ends[:, 0], None])  # (pairs, n, n)
    after = transform(swapped.reshape(-1, count)).reshape(len(ends), count, -1)
    places = np.arange(outputs.shape[1])
    follows = after[own_pair.ravel(), :, places] != outputs[lowest, places][:, None]  # (outputs, n)
    if (follows.sum(1) != (lowest != highest)).any():
        raise ValueError("an output depends on several columns")
    return follows.argmax(1)
