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
from seann.models.plugin import Context
from seann.models.predictor import Foreign, Predictor
from seann.steps.samples import open_dataset, view_of
from seann.steps.weights import read_state


def model_section(model: dict[str, Any]) -> Any:
    return TypeAdapter(Model).validate_python(model)


def choose_device(device: str, model: Any) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: cuda, but torch finds no GPU on this machine")
    if device == "cpu" or isinstance(model, SklearnModel) or not torch.cuda.is_available():
        return torch.device("cpu")
    # The same numbers on every run, and the same as on a CPU up to rounding. TF32 keeps only 10 bits.
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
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
    task: str,
    root: str,
    seed: int,
    rows: int | None,
    device: str,
) -> Shard:
    section, shard, state = model_section(model), store.Artifact(samples), read_state(classifier)
    place, view = choose_device(device, section), view_of(shard)
    raw = shard["inputs"]
    inputs = torch.from_numpy(view.inputs(raw) if view else raw).to(place)
    if isinstance(section, SklearnModel):
        network: torch.nn.Module = Foreign(estimators.from_state(state, section), task)
    else:
        network = architectures.build(section, inputs.shape[1:].numel())
        architectures.load_weights(network, state)
    limits = torch.from_numpy(shard["limits"]).to(place)
    features = Features.of(inputs, shard["grid"].tolist(), None if view else shard["owner"], limits)

    @cache
    def training_data(count: int) -> tuple[Tensor, Tensor]:
        data = open_dataset(dataset, root, view)
        if len(data.train) == 0:
            raise InputError("no sample is set aside for training; set `data.test_share` below 1")
        chosen = np.random.default_rng(seed).permutation(data.train)[:count]
        labels = data.labels[chosen] if task == "regression" else shard["outputs"][data.labels[chosen]]
        return torch.from_numpy(data.inputs(chosen)).to(place), torch.from_numpy(labels).to(place)

    return Shard(
        Predictor(network.to(place), task, rows, getattr(section, "output", None)),
        Context(features, seed, training_data),
        features,
        inputs,
        torch.from_numpy(shard["targets"]).to(place),
        shard["ids"].tolist(),
        torch.from_numpy(shard["masks"]).to(place) if "masks" in shard else None,
    )
