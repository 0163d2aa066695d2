"""Match the data's classes to the model's outputs."""

from typing import Any

import numpy as np
lazy from timm.data import ImageNetInfo

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.config.sections import NamedModel
from seann.config.tasks import Task
lazy from seann.models import hub


def match(classes: list[str], model: Any, width: int, own: list[Any] | None = None) -> tuple[list[str], np.ndarray]:
    """The name of each of the `width` outputs, and the output of each of `classes`, then -1 for no label.

    `own` are an estimator's classes. Where they only count from 0, they say nothing of the data's.
    """
    names = model.classes if model.train == "none" else classes
    if not names and own and list(map(str, own)) != list(map(str, range(len(own)))):
        names = [str(int(name) if isinstance(name, float) and name.is_integer() else name).strip() for name in own]
    if names:
        spellings = [names]
    else:
        # Numbers are output indices. Other names are in sorted order, as torchvision's ImageFolder trains them.
        numbered = all(name.isdecimal() for name in classes)
        numbered = numbered and len(set(map(int, classes))) == len(classes)  # 01 beside 1 is a code
        classes = [str(int(name)) for name in classes] if numbered else classes
        spellings = [*_published(model, width), [str(output) for output in range(width)] if numbered else classes]
    for spelling in spellings:
        if len(spelling) == width and set(classes) <= set(spelling):
            return spellings[0], np.array([*(_only_place(name, spelling) for name in classes), -1])
    unknown = [name for name in classes if name not in spellings[-1]]
    cause = f"the label {unknown[0]!r} is none of" if unknown else f"{len(spellings[-1])} classes don't match"
    raise InputError(
        f"{cause} the model's {width} outputs. Set `model.train` to head or all, "
        "name every output in `model.classes`, or label the samples with output indices"
    )


def chosen_output(target: str | int, names: list[str], task: Task, several: bool) -> int | None:
    """The output that a config's `target` means, by its name or else its index. None if it is each sample's own.

    `several` says that a sample has several labels or numbers.
    """
    if target == "predicted" and task == "regression":
        if len(names) > 1:
            raise InputError(
                f"the model returns {len(names)} numbers; name the one to explain: {', '.join(names[:50])}"
            )
        return 0
    if target == "true" and (several or task == "regression"):
        raise InputError("`true` needs one class for each sample; name the output to explain")
    if target in ("predicted", "true"):
        return None
    text = str(target).strip()
    for alike in (str, str.casefold):
        if alike(text) in map(alike, names):
            return _only_place(alike(text), list(map(alike, names)))
    if text.isdecimal() and int(text) < len(names):
        return int(text)
    raise InputError(f"no class {target!r} among the model's {len(names)}; {hint(text, names[:50])}")


def _only_place(name: str, names: list[str]) -> int:
    """ImageNet has two classes called crane, and two called maillot."""
    places = [place for place, other in enumerate(names) if other == name]
    if len(places) > 1:
        raise InputError(f"{name!r} names the outputs {' and '.join(map(str, places))}; give the index of one")
    return places[0]


def _published(model: Any, width: int) -> list[list[str]]:
    """The names that a library has for the outputs: for ImageNet-1k weights, in words and as WordNet ids."""
    if getattr(model, "kind", None) == "huggingface":
        if hub.loader_for(model.name).endswith("LM"):
            return [["the answer"]]
        names = hub.classes_in(hub.fetched("AutoConfig", model.name, **model.params))
        return [[name.partition(",")[0] for name in names], names] if len(names) == width else []
    if not (isinstance(model, NamedModel) and model.pretrained and not model.weights and width == 1000):
        return []
    return list(imagenet_names("imagenet-1k"))


def imagenet_names(subset: str) -> tuple[list[str], list[str]]:
    """Its classes, in a word or two and as WordNet ids."""
    info = ImageNetInfo(subset)
    return [text.partition(",")[0] for text in info.label_descriptions()], info.label_names()
