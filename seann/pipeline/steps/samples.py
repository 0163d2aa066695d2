"""Choose a shard's samples and their targets, and store them as the model sees them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from seann import store
from seann.basics.errors import InputError, blame
from seann.models.classes import chosen_output
from seann.pipeline.steps.settings import ShardSettings
from seann.reading.splits import queue


def cut(dataset: str, predictions: str, samples: str, settings: ShardSettings) -> None:
    tested = dict(store.Artifact(predictions))
    data = settings.reader.open(store.Artifact(dataset), json.loads(str(tested["preprocessing"])))
    order = queue(data.arrays["ids"][data.test], settings.seed)
    eligible = tested["finite"]
    if settings.select == "marked":
        eligible = eligible & data.marked(data.test)
    elif settings.select != "all":
        eligible = eligible & (tested["right"] == (settings.select == "correct"))
    if not eligible.any():
        raise InputError(f"select: {settings.select} leaves none of the {len(data.test)} held-out samples")
    places, planned = np.array(settings.places, int), np.array(settings.keys or settings.places, int)
    if settings.keys:  # the plan has named the samples
        present = eligible[order[places]]
    else:
        order = order[eligible[order]]
        present = places < len(order)
    chosen = order[places[present]]
    indices = data.test[chosen]
    arrays = {"ids": data.arrays["ids"][indices], "inputs": data.raw(indices), **data.beside(indices)}
    arrays |= {"masks": data.masks(indices)} if data.has_masks else {}
    arrays |= _targets(tested, chosen, settings.target) | data.layout(settings.features)
    arrays |= {"confidence": tested["confidence"][chosen], "wrong": ~tested["right"][chosen] & data.labelled}
    arrays |= {name: tested[name] for name in ("preprocessing", "outputs", "findings", "reads")}
    store.write(samples, arrays | {"keys": planned[present], "planned": planned, "dataset": Path(dataset).stem})
    print(f"{len(chosen)} of {eligible.sum()} samples")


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
