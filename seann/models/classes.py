"""Match the data's classes to the model's outputs."""

from typing import Any

import numpy as np

from seann.config import NamedModel
from seann.errors import InputError


def match(classes: list[str], model: Any, width: int) -> tuple[list[str], np.ndarray]:
    """The name of each of the `width` outputs, and the output of each of `classes`, then -1 for no label."""
    names = model.classes if model.train == "none" else classes
    if names is not None:
        spellings = [names]
    else:
        # Numbers are output indices. Other names are in sorted order, as torchvision's ImageFolder trains them.
        numbered = all(name.isdecimal() for name in classes)
        classes = [str(int(name)) for name in classes] if numbered else classes
        spellings = [*_imagenet(model, width), [str(output) for output in range(width)] if numbered else classes]
    for spelling in spellings:
        if len(spelling) == width and set(classes) <= set(spelling):
            return spellings[0], np.array([*map(spelling.index, classes), -1])
    unknown = [name for name in classes if name not in spellings[-1]]
    cause = f"the label {unknown[0]!r} is none of" if unknown else f"{len(spellings[-1])} classes don't match"
    raise InputError(
        f"model: {cause} the model's {width} outputs. Set `model.train` to head or all, "
        "name every output in `model.classes`, or label the samples with output indices"
    )


def _imagenet(model: Any, width: int) -> list[list[str]]:
    """For published ImageNet-1k weights, the classes in words and as WordNet ids."""
    if not (isinstance(model, NamedModel) and model.pretrained and not model.weights and width == 1000):
        return []
    from timm.data import ImageNetInfo

    info = ImageNetInfo()
    return [[text.partition(",")[0] for text in info.label_descriptions()], info.label_names()]
