"""What every job that calls the model starts with."""

import json
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from seann import store
from seann.basics.errors import InputError
from seann.config.sections import FittedModel, SklearnModel
from seann.features.samples import Samples
from seann.modalities.reader import Dataset
from seann.models import architectures, estimators
from seann.models.check import Findings
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.pipeline.steps.network import plain_reading
from seann.pipeline.steps.settings import ModelSettings
from seann.pipeline.steps.weights import stored_state


def choose_device(device: str, model: Any) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: cuda, but torch finds no GPU on this machine")
    if device == "cpu" or isinstance(model, (SklearnModel, FittedModel)) or not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.init()  # its generators exist only from here on, and seeding must reach them
    return torch.device("cuda")


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


class Shard(NamedTuple):
    """A shard's samples, with the model, on the device."""

    model: Predictor
    context: Context
    samples: Samples


def open_shard(samples: str, weights: list[str], training: list[str], settings: ModelSettings) -> Shard:
    """`weights` holds the model's, unless they are the user's own file; `training` the data, if plugins may use it."""
    shard, device = store.Artifact(samples), choose_device(settings.device, settings.model)
    reader, preprocessing = settings.reader, json.loads(str(shard["preprocessing"]))
    features = settings.modality.features(shard, device)

    def placed(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(device)

    @cache
    def dataset() -> Dataset:
        return reader.open(store.Artifact(training[0]), preprocessing)

    def drawn(indices: np.ndarray, count: int) -> np.ndarray:
        return np.random.default_rng(settings.seed).permutation(indices)[:count]

    @cache
    def training_data(count: int) -> tuple[Tensor, Tensor]:
        if not training or len(dataset().train) == 0:
            raise InputError("no sample is set aside for training; set `data.test_share` below 1")
        data, chosen = dataset(), drawn(dataset().train, count)
        labels = shard["outputs"][data.labels[chosen]] if data.labels.dtype.kind == "i" else data.labels[chosen]
        return placed(data.inputs(chosen)), placed(labels)

    def background(count: int) -> Tensor:
        data = dataset()
        return placed(data.inputs(drawn(data.train if len(data.train) else data.test, count)))

    inputs = placed(reader.as_inputs(shard["inputs"], preprocessing))
    fitted = reader.around(_fitted(settings.model, weights, inputs), settings.model)
    model = Predictor.known(fitted, Findings.from_json(str(shard["findings"])), settings.rows, features)
    masks = features.masks(placed(shard["masks"])) if "masks" in shard else None
    own = Samples(features, model.place(inputs), placed(shard["targets"]), shard["ids"].tolist(), masks)
    return Shard(model, Context(features, settings.seed, training_data, background), own)


def _fitted(model: Any, weights: list[str], like: Tensor) -> Any:
    if isinstance(model, FittedModel):
        return estimators.load_fitted(model)
    state = stored_state(model, weights)
    if isinstance(model, SklearnModel):
        return estimators.from_state(state, model)
    network = architectures.build(model, like.shape[1:], state)
    if model.train != "none":
        network.float()
    architectures.load_weights(network, state, plain_reading(model), torch.zeros(1, *like.shape[1:]))
    return network.to(like.device)
