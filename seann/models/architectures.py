"""Build the network that a config names, and load weights into it."""

import math
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
lazy import timm
lazy from torchvision.models import get_model, get_model_weights

from seann.basics.errors import InputError, blame
from seann.config.limits import Widths
from seann.config.sections import CustomModel, NamedModel
from seann.models import heads, hub
from seann.models.outputs import Reading
from seann.plugins.loading import load


def fashion_cnn() -> nn.Module:
    """The layer sizes of the paper's classifier, which has no activation between its linear layers."""
    layers: list[nn.Module] = []
    for inputs, outputs, padding in ((1, 32, 1), (32, 64, 0)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=padding), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(2304, 600), nn.Dropout(0.25), nn.Linear(600, 120), nn.Linear(120, 10)
    )


def cnn(shape: Sequence[int], /, widths: Annotated[Widths, Field(min_length=1)] = (32, 64, 64)) -> nn.Module:
    """For inputs (C, *size) with up to three axes. It pools over all places, so it doesn't grow with them."""
    channels, *size = shape
    kinds = ("Conv", "BatchNorm", "MaxPool", "AdaptiveMaxPool")
    convolution, norm, pool, last_pool = (getattr(nn, f"{kind}{len(size)}d") for kind in kinds)
    kernel = 7 if len(size) == 1 else 3
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((channels, *widths)):
        layers += [pool(2, ceil_mode=True)] * bool(layers)
        layers += [convolution(inputs, outputs, kernel, padding=kernel // 2), norm(outputs), nn.ReLU()]
    return nn.Sequential(*layers, last_pool(1), nn.Flatten(), nn.Linear(widths[-1], 1))


def mlp(inputs: int, /, hidden: Widths = (64, 64)) -> nn.Module:
    sizes = (inputs, *hidden)
    return nn.Sequential(
        *(layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())), nn.Linear(sizes[-1], 1)
    )


OWN: dict[str, Callable[..., nn.Module]] = {"fashion_cnn": fashion_cnn, "cnn": cnn, "mlp": mlp}


def torchvision_weights(name: str) -> Any:
    """The weights that `resnet18` or `resnet18.IMAGENET1K_V1` names."""
    architecture, _, version = name.partition(".")
    return get_model_weights(architecture)[version.upper() or "DEFAULT"]


def named(model: NamedModel, pretrained: bool, state: Collection[str] = ()) -> nn.Module:
    """A library's model. Only `pretrained=True` uses the network. `state` names the weights to come."""
    if model.kind == "huggingface":
        loader = hub.loader_for(model.name)
        return (hub.pretrained if pretrained else hub.untrained)(loader, model.name, **model.params)
    if model.kind == "timm":
        return timm.create_model(model.name, pretrained=pretrained, **model.params)
    architecture, weights, params = model.name.partition(".")[0], torchvision_weights(model.name), model.params
    # torchvision sets these only while it downloads, and a job builds the same network without the download.
    if architecture in ("googlenet", "inception_v3"):
        published = model.pretrained and not model.weights
        has_aux = any(key.startswith(("aux1.", "AuxLogits.")) for key in state)
        aux = has_aux if state else architecture == "inception_v3"
        params = {"transform_input": published, "init_weights": False, "aux_logits": aux, **params}
    if architecture.startswith("vit_"):
        params = {"image_size": model.size or weights.meta["min_size"][0], **params}
    return get_model(architecture, weights=weights if pretrained else None, **params)


def build(model: Any, input_shape: Sequence[int], state: Collection[str] = ()) -> nn.Module:
    """The untrained network of a config's `model`."""
    with blame("model"):
        if isinstance(model, NamedModel):
            return named(model, False, state)
        if not isinstance(model, CustomModel):
            arguments: dict[str, Any] = {"fashion_cnn": [], "cnn": [input_shape], "mlp": [math.prod(input_shape)]}
            return OWN[model.kind](*arguments[model.kind], **model.params)
        network = load(model.factory)(**model.params)
        if not isinstance(network, nn.Module):
            raise InputError(f"{model.factory} returns {type(network).__name__}, not a torch module")
        return network


def read_weights(path: str) -> dict[str, Tensor]:
    """A safetensors file, or a state dict that `torch.save` wrote, alone or in a training checkpoint."""
    with blame(path):
        if Path(path).suffix.lower() == ".safetensors":
            state: Any = load_file(path)
        else:
            try:
                state = torch.load(path, "cpu", weights_only=True)
            except Exception as error:
                raise InputError("this is not a plain state dict; save `model.state_dict()`, not the model") from error
        if not isinstance(state, Mapping):
            raise InputError(f"this holds a {type(state).__name__}; save `model.state_dict()`")
        state = next((state[key] for key in ("state_dict", "model_state_dict", "model") if key in state), state)
    for prefix in ("module.", "_orig_mod."):  # left by DataParallel and torch.compile
        if all(key.startswith(prefix) for key in state):
            state = {key.removeprefix(prefix): value for key, value in state.items()}
    return state


def load_weights(network: Any, state: Mapping[str, Tensor], reading: Reading, example: Tensor) -> None:
    """Load every weight. The heads take the size that they have in `state`."""
    own = network.state_dict()
    if heads.is_headless(network) and (added := [key for key in state if key not in own and state[key].ndim > 1]):
        network.reset_classifier(len(state[added[0]]))
        own = network.state_dict()
    if any(key not in own or (not is_lazy(own[key]) and own[key].shape != state[key].shape) for key in state):
        names = {layer: f"{name}." if name else "" for name, layer in network.named_modules()}
        for head in heads.heads_of(network, reading, example):
            if f"{names[head]}weight" in state:
                heads.resize(head, len(state[f"{names[head]}weight"]), bias=f"{names[head]}bias" in state)
    # Some layers, such as MNASNet's, insist on the version of their weights, which only `state_dict` itself records.
    versioned = OrderedDict(state)
    versioned._metadata = getattr(state, "_metadata", None) or getattr(network.state_dict(), "_metadata", None)  # type: ignore[attr-defined]
    network.load_state_dict(versioned)
