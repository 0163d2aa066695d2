"""Choose a shard's samples and their targets, and store them as the model sees them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from seann import store
from seann.data.dataset import Dataset
from seann.data.pictures import View
from seann.data.splits import queue
from seann.errors import InputError
from seann.layout import cell_owners
from seann.plugins import hint, spelled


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
    view, classes = view_of(tested), tested["classes"].tolist()
    data = open_dataset(dataset, root, view)
    order = queue(data.arrays["ids"][data.test], seed)
    if select != "all":
        order = order[(tested["predicted"] == tested["truth"])[order] == (select == "correct")]
    if len(order) == 0:
        raise InputError(f"select: {select} leaves none of the {len(data.test)} held-out samples")
    chosen = order[span[0] : span[1]]
    indices = data.test[chosen]
    if target in ("predicted", "true") and classes:
        targets = tested["truth" if target == "true" else "predicted"][chosen]
    else:
        targets = np.full(len(chosen), _class_index(target, classes) if classes else 0)
    arrays = {"ids": data.arrays["ids"][indices], "inputs": data.raw(indices), "targets": targets}
    arrays |= {name: tested[name][chosen] for name in ("predicted", "truth")}
    arrays |= {name: tested[name] for name in ("view", "classes", "outputs")}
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


def _class_index(target: str | int, classes: list[str]) -> int:
    """A class by its name or, failing that, by its output's index."""
    name = spelled(str(target), classes)
    if name in classes:
        return classes.index(name)
    if name.isdecimal() and int(name) < len(classes):
        return int(name)
    raise InputError(f"target: no class {target!r} among the model's {len(classes)}; {hint(name, classes[:50])}")
