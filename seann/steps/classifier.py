"""The classifier stage: train or load the model, and test it on the held-out samples."""

import json
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from seann import store
from seann.config import SklearnModel
from seann.data.dataset import Dataset
from seann.data.pictures import View
from seann.errors import InputError, blame
from seann.models import architectures, estimators, training
from seann.models.classes import match
from seann.models.outputs import logits_of
from seann.models.predictor import Foreign, Predictor
from seann.models.preprocessing import preprocessing
from seann.seeds import global_seed
from seann.steps.runtime import choose_device, device_name, model_section
from seann.steps.samples import open_dataset
from seann.steps.weights import read_state, write_state


def prepare(
    dataset: str,
    pretrained: list[str],
    classifier: str,
    predictions: str,
    model: dict[str, Any],
    kind: str,
    task: str,
    root: str,
    seed: int,
    rows: int | None,
    device: str,
) -> None:
    section = model_section(model)
    place, fields = choose_device(device, section), preprocessing(section, kind)
    data = open_dataset(dataset, root, View(**fields) if fields else None)
    classes = data.arrays["classes"].tolist()
    if section.train != "none":
        untrained = set(range(len(classes))) - set(data.labels[data.train].tolist())
        if untrained or len(data.train) < 2:
            raise InputError(f"data: too few training samples{''.join(f', none of {classes[c]!r}' for c in untrained)}")
    with global_seed(seed):
        if isinstance(section, SklearnModel):
            with blame("model"):
                estimator = estimators.build_estimator(section, task, seed)
                estimator.fit(data.inputs(data.train).astype(float), data.labels[data.train])
                network: nn.Module = Foreign(estimator, task)
                state = estimators.to_state(estimator)
                estimators.from_state(state, section)  # fails here, and not in every later job, if it can't be stored
        else:
            network = _network(section, data, task, pretrained, place)
            state = network.state_dict()

    predictor = Predictor(network, task, rows, getattr(section, "output", None))
    first = torch.from_numpy(data.inputs(data.test[:1])).to(place)
    with blame("model"), torch.no_grad():
        width = predictor(first).shape[1]
    names, outputs = ([], np.array([-1])) if task == "regression" else match(classes, section, width)
    predicted = _predict(predictor.fast(first), data, first)
    truth = data.labels[data.test] if task == "regression" else outputs[data.labels[data.test]]
    quality = {
        "held_out": len(truth),
        "trained_on": len(data.train) * (section.train != "none"),
        "device": device_name(place),
    }
    if task == "regression":
        quality["r2"] = float(1 - np.mean((predicted - truth) ** 2) / truth.var())
    elif classes:
        quality["accuracy"] = float(np.mean(predicted == truth))
    print(quality)
    _drop_results_of_other_weights(Path(classifier).parent, write_state(classifier, state))
    arrays = {"predicted": predicted, "truth": truth, "outputs": outputs, "classes": np.array(names, str)}
    store.write(predictions, {**arrays, "view": json.dumps(fields), "quality": json.dumps(quality)})


@torch.no_grad()
def _predict(model: Predictor, data: Dataset, like: Tensor) -> np.ndarray:
    """Each held-out sample's class, or its value."""
    answers = []
    for part in tqdm(np.array_split(data.test, -(-len(data.test) // model.budget(like))), "testing"):
        logits = model(torch.from_numpy(data.inputs(part)).to(like.device))
        if not logits.isfinite().all():
            raise InputError(f"model: its output is not finite for sample {data.arrays['ids'][part[0]]} or one after")
        answers.append((logits[:, 0] if model.task == "regression" else logits.argmax(1)).cpu().numpy())
    return np.concatenate(answers)


def _network(model: Any, data: Dataset, task: str, pretrained: list[str], place: torch.device) -> nn.Module:
    # Fixed by the config, not by the cores at hand: training amplifies the rounding that threads change.
    torch.set_num_threads(model.threads)
    first = torch.from_numpy(data.inputs(data.test[:1]))
    network = architectures.build(model, first[0].numel())
    start = model.weights or next(iter(pretrained), None)
    if start:
        state = architectures.read_weights(start) if model.weights else read_state(start)
        with blame(f"model.weights ({start})"):
            architectures.load_weights(network, state)
    if model.train == "none":
        return network.to(place)

    outputs = 1 if task == "regression" else len(data.arrays["classes"])
    with blame("model"), torch.no_grad():
        width = logits_of(network.eval(), first, "classification", getattr(model, "output", None)).shape[1]
    if start or width != outputs or model.kind == "mlp":
        architectures.new_head(network, outputs)
    network.to(place)
    labels = torch.from_numpy(data.labels[data.train]).to(place)
    # Decoded pictures are kept between epochs, up to 400 MB.
    one = lru_cache(400_000_000 // first.numel())(lambda row: data.raw(data.train[row : row + 1]))

    def load(rows: np.ndarray) -> Tensor:
        raw = np.concatenate([one(row) for row in rows.tolist()])
        return torch.from_numpy(data.view.inputs(raw) if data.view else raw).to(place)

    if model.train == "head":
        training.train_head(network, load, labels, outputs, task)
    else:
        training.train_all(network, load, labels, model, task, from_scratch=not start)
    return network


def _drop_results_of_other_weights(folder: Path, checksum: str) -> None:
    """The same config trains other weights on other hardware. What the old ones gave must not mix with the new."""
    record = folder / "checksum.txt"
    if not record.is_file() or record.read_text() != checksum:
        results = folder.parents[1]
        for derived in results.glob(f"*/*-{folder.name}-*"):
            shutil.rmtree(derived)
        shutil.rmtree(results / "receipts", ignore_errors=True)
    store.write_text(record, checksum)
