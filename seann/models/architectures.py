"""Build the network that a config names, and load weights into it."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from seann import plugins
from seann.config import CustomModel, NamedModel
from seann.errors import InputError, blame


def fashion_cnn() -> nn.Module:
    """The layer sizes of the paper's classifier, which has no activation between its linear layers."""
    layers: list[nn.Module] = []
    for inputs, outputs, padding in ((1, 32, 1), (32, 64, 0)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=padding), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(2304, 600), nn.Dropout(0.25), nn.Linear(600, 120), nn.Linear(120, 10)
    )


def mlp(inputs: int, hidden: tuple[int, ...] = (64, 64)) -> nn.Module:
    sizes = (inputs, *hidden)
    return nn.Sequential(
        *(layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())), nn.Linear(sizes[-1], 1)
    )


def torchvision_weights(name: str) -> Any:
    """The weights that `resnet18` or `resnet18.IMAGENET1K_V1` names."""
    from torchvision.models import get_model_weights

    architecture, _, version = name.partition(".")
    return get_model_weights(architecture)[version.upper() or "DEFAULT"]


def named(model: NamedModel, pretrained: bool) -> nn.Module:
    """A timm or torchvision model. Only `pretrained=True` uses the network."""
    if model.kind == "timm":
        import timm

        return timm.create_model(model.name, pretrained=pretrained, **model.params)
    from torchvision.models import get_model

    architecture, weights, params = model.name.partition(".")[0], torchvision_weights(model.name), model.params
    # torchvision sets these only while it downloads, and a job builds the same network without the download.
    if architecture in ("googlenet", "inception_v3"):
        params = {"transform_input": True, "init_weights": False, "aux_logits": architecture != "googlenet", **params}
    if architecture.startswith("vit_"):
        params = {"image_size": weights.meta["min_size"][0], **params}
    return get_model(architecture, weights=weights if pretrained else None, **params)


def build(model: Any, input_size: int) -> nn.Module:
    """The untrained network of a config's `model`, for inputs of `input_size` values."""
    with blame("model"):
        if isinstance(model, NamedModel):
            return named(model, pretrained=False)
        if not isinstance(model, CustomModel):
            return mlp(input_size, **model.params) if model.kind == "mlp" else fashion_cnn(**model.params)
        network = plugins.load(model.factory)(**model.params)
        if not isinstance(network, nn.Module):
            raise InputError(f"{model.factory} returns {type(network).__name__}, not a torch module")
        return network


def head_of(network: nn.Module) -> tuple[str, nn.Linear]:
    """The last linear layer, and its name."""
    layers = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
    if not layers:
        raise InputError("model: its outputs must change, but it has no linear layer to replace")
    return layers[-1]


def new_head(network: nn.Module, outputs: int) -> nn.Linear:
    """Give the last linear layer `outputs` fresh units, in place."""
    head = head_of(network)[1]
    fresh = nn.Linear(head.in_features, outputs, device=head.weight.device)
    head.weight, head.bias, head.out_features = fresh.weight, fresh.bias, outputs
    return head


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
        state = next((state[key] for key in ("state_dict", "model_state_dict", "model") if key in state), state)
    for prefix in ("module.", "_orig_mod."):  # left by DataParallel and torch.compile
        if all(key.startswith(prefix) for key in state):
            state = {key.removeprefix(prefix): value for key, value in state.items()}
    return state


def load_weights(network: nn.Module, state: Mapping[str, Tensor]) -> None:
    """Load every weight. The head takes the size that it has in `state`."""
    if any(isinstance(layer, nn.Linear) for layer in network.modules()):
        name, head = head_of(network)
        weight, bias = (state.get(f"{name}.{part}".lstrip(".")) for part in ("weight", "bias"))
        if weight is not None and bias is not None and (len(weight) != head.out_features or head.bias is None):
            new_head(network, len(weight))
    network.load_state_dict(state)
