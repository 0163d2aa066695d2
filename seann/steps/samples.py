"""Choose a shard's samples and their targets, and store them as the model sees them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from seann import store
from seann.data.dataset import Dataset
from seann.data.splits import queue
from seann.data.view import View
from seann.errors import InputError, blame
from seann.layout import cell_owners
from seann.models.classes import chosen_output


def view_of(artifact: Mapping[str, Any]) -> View | None:
    fields = json.loads(str(artifact["view"]))
    return View(**fields) if fields else None


def open_dataset(dataset: str, root: str, view: View | None) -> Dataset:
    return Dataset(store.Artifact(dataset), root, view)


def cut(
    dataset: str,
    predictions: str,
    samples: str,
    span: list[int],
    select: str,
    target: str | int,
    grid: int | list[int],
    root: str,
    seed: int,
) -> None:
    tested = dict(store.Artifact(predictions))
    view = view_of(tested)
    data = open_dataset(dataset, root, view)
    order = queue(data.arrays["ids"][data.test], seed)
    order = order[tested["finite"][order]]
    if select != "all":
        order = order[tested["right"][order] == (select == "correct")]
    if len(order) == 0:
        raise InputError(f"select: {select} leaves none of the {len(data.test)} held-out samples")
    chosen = order[span[0] : span[1]]
    indices = data.test[chosen]
    arrays = {"ids": data.arrays["ids"][indices], "inputs": data.raw(indices), **_targets(tested, chosen, target)}
    arrays |= {name: tested[name] for name in ("view", "outputs", "findings")}
    if view:
        arrays["grid"], arrays["owner"] = cell_owners(view.size, grid)
        arrays["limits"] = view.inputs(np.array([0, 255]).reshape(2, 1, 1, 1))
    else:
        training = data.raw(data.train)
        arrays |= {"grid": [len(data.arrays["names"])], "owner": data.arrays["columns"], "names": data.arrays["names"]}
        arrays["limits"] = np.stack([training.min(0), training.max(0)])
    masks = data.masks(indices)
    store.write(samples, arrays if masks is None else {**arrays, "masks": masks})
    print(f"{len(chosen)} of {len(order)} samples")


def _targets(tested: Mapping[str, Any], chosen: np.ndarray, target: str | int) -> dict[str, np.ndarray]:
    """For each sample the output to explain and, for its caption, one prediction and one truth."""
    task, classes = json.loads(str(tested["quality"]))["check"]["task"], tested["classes"]
    predicted, truth, top = (tested[name][chosen] for name in ("predicted", "truth", "top"))
    with blame("target"):
        output = chosen_output(target, classes.tolist(), task, several=truth.ndim > 1)
    targets = np.full(len(chosen), output) if output is not None else truth if target == "true" else top
    if task == "regression":
        return {
            "targets": targets,
            "predicted": predicted[:, output],
            "truth": truth[:, output],
            "classes": classes[:0],
        }
    if truth.ndim > 1:  # the target if it applies, or else the first label that does
        applies = truth == 1
        first = np.where(applies.any(1), applies.argmax(1), -1)
        truth = np.where(applies[np.arange(len(chosen)), targets], targets, first)
    return {"targets": targets, "predicted": top, "truth": truth, "classes": classes}
