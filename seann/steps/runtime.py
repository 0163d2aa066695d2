"""What every job that calls the model starts with."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor

from seann import store
from seann.config import Model, SklearnModel
from seann.errors import InputError
from seann.grid import Features
from seann.models import architectures, estimators
from seann.models.check import Findings
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.steps.network import plain_reading
from seann.steps.samples import open_dataset, view_of
from seann.steps.weights import read_state


def model_section(model: dict[str, Any]) -> Any:
    return TypeAdapter(Model).validate_python(model)


def choose_device(device: str, model: Any) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: cuda, but torch finds no GPU on this machine")
    if device == "cpu" or isinstance(model, SklearnModel) or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.init()  # its generators exist only from here on, and seeding must reach them
    return torch.device("cuda")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


@dataclass
class Shard:
    """A shard's samples, with the model, on the device."""

    model: Predictor
    context: Context
    features: Features
    inputs: Tensor
    labels: Tensor
    ids: list[str]
    masks: Tensor | None


def open_shard(
    samples: str,
    classifier: str,
    dataset: str,
    model: dict[str, Any],
    root: str,
    seed: int,
    rows: int | None,
    device: str,
) -> Shard:
    section, shard, state = model_section(model), store.Artifact(samples), read_state(classifier)
    place, view = choose_device(device, section), view_of(shard)
    raw = shard["inputs"]
    inputs = torch.from_numpy(view.inputs(raw) if view else raw).to(place)
    findings = Findings.from_json(str(shard["findings"]))
    if isinstance(section, SklearnModel):
        fitted = estimators.from_state(state, section)
    else:
        fitted = architectures.build(section, inputs.shape[1:].numel(), state)
        if section.train != "none":
            fitted.float()
        architectures.load_weights(fitted, state, plain_reading(section), torch.zeros(1, *inputs.shape[1:]))
        fitted.to(place)
    predictor = Predictor.known(fitted, findings, rows)
    inputs = predictor.place(inputs)
    limits = torch.from_numpy(shard["limits"]).to(place)
    features = Features.of(inputs, shard["grid"].tolist(), None if view else shard["owner"], limits)

    @cache
    def training_data(count: int) -> tuple[Tensor, Tensor]:
        data = open_dataset(dataset, root, view)
        if len(data.train) == 0:
            raise InputError("no sample is set aside for training; set `data.test_share` below 1")
        chosen = np.random.default_rng(seed).permutation(data.train)[:count]
        labels = shard["outputs"][data.labels[chosen]] if data.labels.dtype.kind == "i" else data.labels[chosen]
        return torch.from_numpy(data.inputs(chosen)).to(place), torch.from_numpy(labels).to(place)

    return Shard(
        predictor,
        Context(features, seed, training_data),
        features,
        inputs,
        torch.from_numpy(shard["targets"]).to(place),
        shard["ids"].tolist(),
        torch.from_numpy(shard["masks"]).to(place) if "masks" in shard else None,
    )
