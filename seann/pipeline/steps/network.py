"""A config's model as it stands before training, and its check. The checks before a run use this too."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seann.basics.errors import InputError, blame
from seann.config.sections import DataSection, FeatureSettings, SklearnModel
from seann.config.tasks import Task
from seann.features.space import FeatureSpace
from seann.modalities import modality_of
from seann.modalities.modality import Modality
from seann.modalities.reader import Dataset
from seann.models import architectures, heads
from seann.models.outputs import Reading
from seann.models.predictor import Predictor
from seann.pipeline.steps.weights import stored_state


def some_rows(data: Dataset) -> Tensor:
    """Held-out inputs from all over the data, to check a model on."""
    places = np.linspace(0, len(data.test) - 1, min(16, len(data.test)), dtype=int)
    return torch.from_numpy(data.inputs(data.test[places]))


def features_of(data: Dataset, modality: Modality, settings: FeatureSettings) -> FeatureSpace:
    """On the CPU, before any shard has stored their layout."""
    layout = {name: np.asarray(value) for name, value in data.layout(settings).items()}
    return modality.features(layout, torch.device("cpu"))


def plain_reading(model: Any) -> Reading:
    """Enough to call a network that hasn't been checked yet."""
    return Reading(key=getattr(model, "output", None), fewest_rows=2)


def checked_predictor(
    network: Any, model: Any, section: DataSection, data: Dataset, rows: int | None = None
) -> Predictor:
    output = getattr(model, "output", None)
    returns = "logits" if model.kind == "huggingface" else getattr(model, "returns", None)
    modality = modality_of(section.kind)
    # Without places, only the features know what a valid input is.
    features = None if modality.has_places else features_of(data, modality, FeatureSettings())
    predictor = Predictor.of(data.reader.around(network, model), section.task, rows, output, returns, features)
    predictor.accept(some_rows(data))
    return predictor


def starting_network(model: Any, data: Dataset, task: Task, pretrained: list[str]) -> nn.Module:
    """With the weights that it starts from and, if it is to be trained, with an output for each target."""
    assert not isinstance(model, SklearnModel)
    example, reading = torch.from_numpy(data.inputs(data.test[:1])), plain_reading(model)
    start = model.weights or next(iter(pretrained), None)
    state = stored_state(model, pretrained)
    network = architectures.build(model, example.shape[1:], state)
    if state:
        with blame(f"model.weights ({start})"):
            architectures.load_weights(network, state, reading, example)
    if model.train == "none":
        return network
    require_examples(data)
    with blame("model"):
        with torch.no_grad():
            width = reading.output(network.float().eval(), example).shape[1]
        outputs = max(1, len(data.classes))
        if (width, outputs) == (1, 2) and task == "classification" and model.kind == "custom":
            outputs = 1  # one logit is two classes
        if start or width != outputs or model.kind == "mlp" or model.train == "head":
            heads.renew(network, outputs, reading, example)
    return network


def require_examples(data: Dataset) -> None:
    labels = data.labels[data.train]
    seen = set(labels.tolist()) if labels.dtype.kind == "i" else range(len(data.classes))
    unseen = [name for place, name in enumerate(data.classes) if place not in seen]
    if unseen or len(data.train) < 2:
        raise InputError(f"data: too few training samples{''.join(f', none of {name!r}' for name in unseen)}")
