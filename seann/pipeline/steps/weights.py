"""Fetch pretrained weights, and write and read a model's weights as an artifact."""

import zlib
from collections.abc import Mapping
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from seann import store
from seann.basics.errors import blame
from seann.config.sections import NamedModel
from seann.models.architectures import named, read_weights
from seann.pipeline.steps.settings import WeightsSettings


def fetch(weights: str, settings: WeightsSettings) -> None:
    assert isinstance(settings.model, NamedModel)
    with blame(f"model.name ({settings.model.name}), whose weights are fetched from the internet"):
        network = named(settings.model, pretrained=True)
    write_state(weights, network.state_dict())


def _checksum(state: Mapping[str, Tensor]) -> str:
    total = 0
    for name in sorted(state):
        total = zlib.crc32(state[name].flatten().view(torch.uint8).numpy().data, total)
    return f"{total:08x}"


def write_state(path: str, state: Mapping[str, Tensor]) -> None:
    own = {name: value.detach().cpu().clone(memory_format=torch.contiguous_format) for name, value in state.items()}
    with store.atomic(path) as partial:
        save_file(own, partial, {"format_version": str(store.FORMAT), "crc32": _checksum(own)})


def stored_state(model: Any, artifacts: list[str]) -> dict[str, Tensor]:
    """The weights in the artifact, if there is one, or else those in the user's own file."""
    if artifacts:
        return read_state(artifacts[0])
    return read_weights(model.weights) if model.weights else {}


def read_state(path: str) -> dict[str, Tensor]:
    try:
        with safe_open(path, "pt") as file:
            state, checksum = load_file(path), (file.metadata() or {}).get("crc32")
    except SafetensorError as error:
        raise store.Damaged(path, error) from error
    if _checksum(state) != checksum:
        raise store.Damaged(path, "wrong checksum")
    return state
