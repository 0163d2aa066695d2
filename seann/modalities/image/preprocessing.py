"""Each model's own preprocessing."""

from typing import Any

from seann.basics.errors import InputError
from seann.config.sections import CustomModel, NamedModel
from seann.models.architectures import torchvision_weights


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
    if model.kind == "timm":
        from timm.data import DEFAULT_CROP_PCT
        from timm.models import get_pretrained_cfg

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
