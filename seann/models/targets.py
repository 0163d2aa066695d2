"""Which output a user's `target` means."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.models.wrapping import estimator_of


def classes_of(model: Any) -> list[Any] | None:
    """An estimator's own labels, in the order of its outputs."""
    classes = getattr(estimator_of(model), "classes_", None)
    has_several_outputs = isinstance(classes, list) and np.ndim(classes[0]) > 0
    return None if classes is None or has_several_outputs else np.asarray(classes).tolist()


def as_places(targets: Tensor) -> Tensor:
    """Marks targets that we hand to a user's function, so that they aren't taken for labels if they come back."""
    marked: Any = targets.clone()
    marked.holds_places = True
    return marked


def places_of(target: Any, count: int, outputs: int, classes: Sequence[Any] | None) -> Tensor:
    """(count,) places among the outputs. `target` is one for all samples, or one for each.

    Where an estimator's classes are numbers, a number is a class. Where they are names, it is a place.
    """
    given = np.ravel(np.asarray(target.cpu() if isinstance(target, Tensor) else target, dtype=object)).tolist()
    meanings: dict[Any, int] = {place: place for place in range(outputs)}
    wanted = f"an output from 0 to {outputs - 1}"
    if classes is not None and len(classes) == outputs and not hasattr(target, "holds_places"):
        own = {label: place for place, label in enumerate(classes)}
        meanings = own if isinstance(classes[0], Number) else meanings | own
        meanings |= {name: place for name in set(filter(_is_name, given)) for place in _places_named(name, classes)}
        unknown = next((value for value in given if _is_name(value) and value not in meanings), "")
        wanted = f"one of the model's classes ({hint(unknown, map(str, classes))})"
    known = [isinstance(value, (Number, str, np.bool_)) and value in meanings for value in given]
    if len(given) not in (1, count) or not all(known):
        fault = f"{len(given)} of them" if all(known) else repr(given[known.index(False)])
        raise InputError(f"target must be {wanted}, for all or for each of {count} samples, not {fault}")
    return torch.tensor([meanings[value] for value in given]).expand(count)


def _is_name(value: Any) -> bool:
    return isinstance(value, str)


def _places_named(name: str, classes: Sequence[Any]) -> list[int]:
    """The one class that has this name, or else has it in another case or among its synonyms; or none."""
    spellings = [str(label) for label in classes]
    exact = [place for place, own in enumerate(spellings) if own == name]
    loose = [place for place, own in enumerate(spellings) if name.casefold() in own.casefold().split(", ")]
    if len(places := exact or loose) > 1:
        raise InputError(f"target {name!r} names the outputs {' and '.join(map(str, places))}; give the index of one")
    return places
