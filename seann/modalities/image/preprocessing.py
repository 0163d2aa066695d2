"""Each model's own preprocessing."""

from typing import Any

from PIL import Image
lazy from timm.data import DEFAULT_CROP_PCT
lazy from timm.models import get_pretrained_cfg

from seann.basics.errors import InputError
from seann.config.sections import CustomModel, NamedModel
from seann.models.architectures import torchvision_weights
from seann.models.hub import processor_of


def preprocessing(model: Any, usual_channels: int, usual_side: int) -> dict[str, Any]:
    """The fields of a `Cropping`. A custom model takes the usual input, unless the config says otherwise."""
    if isinstance(model, CustomModel):
        size = model.size or usual_side
        channels = len(model.mean or model.std or [0] * usual_channels)
        mean, std = model.mean or [0] * channels, model.std or [1] * channels
        if channels not in (1, 3) or len(std) != channels:
            raise InputError("mean and std have one value each for grey input, or three each for RGB")
        return {"size": (size, size) if isinstance(size, int) else size, "mean": mean, "std": std}
    if not isinstance(model, NamedModel):
        return {"size": (28, 28), "mean": [0], "std": [1]}
    if model.kind == "huggingface":
        return _of_processor(model)
    if model.kind == "timm":
        own = get_pretrained_cfg(model.name)
        if own is None:
            raise InputError(f"timm has no model {model.name!r}")
        size, crop, interpolation = own.input_size[1:], own.crop_pct or DEFAULT_CROP_PCT, own.interpolation
    else:
        own = torchvision_weights(model.name).transforms()
        size, crop, interpolation = own.crop_size * 2, own.crop_size[0] / own.resize_size[0], own.interpolation.value
    return {
        "size": (model.size, model.size) if model.size else tuple(size),
        "mean": own.mean,
        "std": own.std,
        "crop": crop,
        "interpolation": interpolation,
        "squash": getattr(own, "crop_mode", None) == "squash",
        "border": getattr(own, "crop_mode", None) == "border",
    }


def _of_processor(model: NamedModel) -> dict[str, Any]:
    """The model's own processor cuts the pictures. A black and a white one show what it does to the bytes."""
    if model.size:
        raise InputError("size: a Hugging Face model takes that of its own image processor")
    process = processor_of(model.name)
    black, white = (process(Image.new("RGB", (64, 64), colour)).double().numpy() for colour in ("black", "white"))
    if process(Image.new("RGB", (96, 48))).shape != black.shape:
        raise InputError("its image processor gives inputs of different sizes; use `seann.explain`")
    middle = (slice(None), black.shape[1] // 2, black.shape[2] // 2)
    std = 1 / (white - black)[middle]
    return {
        "size": black.shape[1:],
        "mean": (-black[middle] * std).tolist(),
        "std": std.tolist(),
        "processor": model.name,
    }
