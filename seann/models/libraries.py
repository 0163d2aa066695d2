"""What a model's own library knows of it: how it wants a picture, and what its classes are called."""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor, nn
lazy import timm
lazy from timm.data import create_transform, infer_imagenet_subset, resolve_data_config
lazy from torchvision import models

from seann.basics.errors import InputError, blame
from seann.basics.spelling import hint
from seann.config.tasks import Task
from seann.models import hub
from seann.models.architectures import torchvision_weights
from seann.models.classes import imagenet_names
from seann.models.fitted import read_model
from seann.models.precision import has_bfloat16
from seann.models.targets import classes_of
from seann.models.wrapping import unwrapped

Preprocess = Callable[[Image], Tensor]  # an RGB picture -> (C, H, W)
_ASK = "Give `preprocess`, a function from a PIL image to the model's input, or give preprocessed tensors"


class Described:
    """A model of no library that we know."""

    task: Task | None = None
    reads_text: bool | None = None  # where that is known

    def __init__(self, model: Any) -> None:
        self.model = model

    def classes(self) -> list[Any] | None:
        return classes_of(self.model)

    def is_headless(self) -> bool:
        """Whether it returns features, which would pass for logits."""
        return False

    def preprocess(self) -> Preprocess:
        raise InputError(f"the model doesn't say at which size and scale it takes pictures. {_ASK}")


class _Timm(Described):
    reads_text = False

    def classes(self) -> list[Any] | None:
        if names := self.model.pretrained_cfg.get("label_names"):
            return list(names)
        subset = infer_imagenet_subset(self.model)
        return None if subset is None else imagenet_names(subset)[0]

    def is_headless(self) -> bool:
        """A head that was put in afterwards doesn't show in `num_classes`."""
        return getattr(self.model, "num_classes", None) == 0 and isinstance(self.model.get_classifier(), nn.Identity)

    def preprocess(self) -> Preprocess:
        return create_transform(**resolve_data_config(model=self.model))


class _Torchvision(Described):
    """An object doesn't say which weights it has. Its count of parameters shows the architecture."""

    reads_text = False

    def __init__(self, model: Any, weights: Any = None) -> None:
        super().__init__(model)
        family = vars(sys.modules[type(model).__module__]).values()
        self.family = [kind.DEFAULT for kind in family if isinstance(kind, type) and hasattr(kind, "DEFAULT")]
        count = sum(parameter.numel() for parameter in model.parameters())
        self.weights = weights or next((own for own in self.family if own.meta["num_params"] == count), None)

    def classes(self) -> list[Any] | None:
        return self.weights and self.weights.meta["categories"]

    def preprocess(self) -> Preprocess:
        options = [weights.transforms() for weights in ([self.weights] if self.weights else self.family)]
        if not all(hasattr(own, "crop_size") for own in options):
            raise InputError(f"the model is no classifier of whole pictures; {hub.WRAP}")
        if len({(*own.crop_size, *own.mean, *own.std) for own in options}) != 1:
            raise InputError(f"models of this family take pictures at different sizes. {_ASK}")
        return options[0]


class HuggingFace(Described):
    def __init__(self, given: Any) -> None:
        """`given` is a model, or a pipeline that holds one."""
        is_pipeline = isinstance(given, hub.transformers().Pipeline)
        super().__init__(given.model if is_pipeline else given)
        self.pipeline = given if is_pipeline else None
        with blame("model"):
            hub.refuse_other_heads([type(self.model).__name__])
            if type(given).__name__.startswith("ZeroShot"):
                raise InputError(f"a zero-shot pipeline's classes come with each call; {hub.WRAP}")
        self.task = hub.task_in(self.model.config, self.pipeline)
        self.reads_text = self.model.main_input_name == "input_ids"

    def classes(self) -> list[Any] | None:
        return hub.classes_in(self.model.config)

    def is_headless(self) -> bool:
        kind = type(self.model)
        is_plain = kind.__module__.startswith("transformers.") and kind.__name__.endswith("Model")
        return is_plain and self.model.base_model is self.model

    def tokenizer(self) -> Any:
        return self._part("tokenizer", hub.tokenizer_of)

    def preprocess(self) -> Preprocess:
        return hub.preprocessing_by(self._part("image_processor", partial(hub.fetched, "AutoImageProcessor")))

    def _part(self, attribute: str, load: Callable[[str], Any]) -> Any:
        """The pipeline's, or else the one that is stored beside the model."""
        if getattr(self.pipeline, attribute, None) is not None:
            return getattr(self.pipeline, attribute)
        if not self.model.name_or_path:
            raise InputError(f"the model was made here, so it has no {attribute}; give a pipeline that has both")
        with blame(f"the {attribute} of {self.model.name_or_path!r}"):
            return load(self.model.name_or_path)


def described(model: Any) -> Described:
    """`model` is an object, or a name in timm or torchvision, or an id on Hugging Face's hub, or a folder of theirs."""
    if isinstance(model, (str, os.PathLike)):
        with blame(f"model {os.fspath(model)!r}"):
            named = _named(os.fspath(model))
        if isinstance(named.model, nn.Module):
            _make_fast(named.model)
        return named
    model = unwrapped(model) if isinstance(model, nn.Module) else model
    if any(kind.__module__.startswith("transformers.") for kind in type(model).__mro__):
        return HuggingFace(model)
    if getattr(model, "__dict__", {}).get("pretrained_cfg"):
        return _Timm(model)
    return _Torchvision(model) if type(model).__module__.startswith("torchvision.models.") else Described(model)


def _make_fast(network: nn.Module) -> None:
    """Language models are often stored in half precision, which many CPUs only emulate, several times as slowly."""
    if torch.cuda.is_available():
        network.cuda()
    elif not has_bfloat16(torch.device("cpu")):
        network.float()


def _named(name: str) -> Described:
    path, (library, _, own) = Path(name).expanduser(), name.rpartition("/")
    if (path / "config.json").is_file():
        return _from_hub(str(path))
    if path.is_file() or path.suffix.lower() in (".skops", ".json", ".ubj", ".txt"):
        return Described(read_model(path))
    if name.startswith((".", "/", "~")):
        raise InputError("this is no model's file, and no folder of a Hugging Face model")
    if library not in ("", "timm", "torchvision"):
        return _from_hub(name)
    architecture, _, version = own.partition(".")
    if library != "torchvision" and timm.is_model(architecture) and not version.startswith(("IMAGENET", "DEFAULT")):
        return _Timm(timm.create_model(own, pretrained=True))
    if architecture not in models.list_models(models):
        known = [*timm.list_pretrained(), *models.list_models(models)]
        raise InputError(f"timm and torchvision have no such model; {hint(own, known)} An id on the hub is owner/name")
    weights = torchvision_weights(own)
    return _Torchvision(models.get_model(architecture, weights=weights), weights)


def _from_hub(name: str) -> Described:
    return HuggingFace(hub.pretrained(hub.loader_for(name), name))
