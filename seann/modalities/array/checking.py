"""Go once through every sample of an array source, and split them."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from seann.basics.batching import spans
from seann.basics.errors import InputError, blame
from seann.modalities.array import ArrayData
from seann.modalities.array.sources import Part, Source, source_of
from seann.reading import spellings
from seann.reading.splits import number_classes, side_of, split, strata
from seann.reading.survey import Survey, some

MOST_VALUES = 2**27  # in one sample
_AT_ONCE = 2**22  # values


def prepare(data: ArrayData, share: float, seed: int, survey: Survey) -> dict[str, Any]:
    """The arrays of the data artifact. A sample's id is its place, from 0."""
    with blame(str(data.path or data.factory)):
        source = source_of(data)
        if source.ignored:
            survey.notes.append(f"ignored the array(s) {some(source.ignored)}")
        copies, moments, answers = [], [], []
        numbers: dict[bytes, int] = {}  # of the distinct samples
        for part in _checked_parts(source):
            hashes = (hashlib.sha256(sample.tobytes()).digest() for sample in part.inputs)
            copies += [numbers.setdefault(own, len(numbers)) for own in hashes]
            channels = part.inputs.reshape(*part.inputs.shape[:2], -1).astype(float)
            moments.append(np.stack([channels.mean(2), channels.var(2), channels.min(2), channels.max(2)], 1))
            answers.append(part.labels)
        classes, labels = _targets(answers, data.task, source.count, survey)
        train, test = _split(source, data, labels, np.array(copies), share, seed, survey)
    means, variances, lows, highs = np.concatenate(moments)[train if train.any() else test].swapaxes(0, 1)
    spread = np.sqrt(variances.mean(0) + means.var(0))
    survey.notes.append(
        f"each sample has {part.inputs.shape[1]} channel(s) of {' x '.join(map(str, part.inputs.shape[2:]))}"
    )
    return {
        "ids": np.arange(source.count).astype(str),
        "labels": labels,
        "classes": classes,
        "train": train,
        "test": test,
        "shape": np.array(part.inputs.shape[1:]),
        "has_masks": part.masks is not None,
        "channels": np.stack([means.mean(0), np.where(spread > 0, spread, 1), lows.min(0), highs.max(0)]),
    }


def _checked_parts(source: Source) -> Iterator[Part]:
    first = source[np.arange(1)]
    shape = first.inputs.shape[1:]
    if first.inputs.dtype.kind not in "biuf" or not 2 <= len(shape) <= 4:
        raise InputError(
            f"inputs of type {first.inputs.dtype} and shape {(source.count, *shape)} aren't real numbers in the shape "
            "(N, C, L), (N, C, H, W) or (N, C, D, H, W). For one channel, save `inputs[:, None]`"
        )
    if first.inputs.size > MOST_VALUES:
        raise InputError(f"a sample has {first.inputs.size:,} values, past the limit of {MOST_VALUES:,}")
    if first.masks is not None and first.masks.shape[1:] not in {shape[1:], (1, *shape[1:]), shape}:
        raise InputError(f"a mask has shape {first.masks.shape[1:]}; expected {shape[1:]}, or {shape} for each channel")
    for span in spans(source.count, max(1, _AT_ONCE // first.inputs.size)):
        indices = np.arange(span.start, span.stop)
        part = source[indices]
        if part.inputs.shape[1:] != shape:
            raise InputError(f"samples 0 and {span.start} differ in shape; crop or pad them to one")
        if len(bad := indices[~(np.abs(part.inputs.reshape(len(indices), -1).astype(float)) < 1e37).all(1)]):
            raise InputError(f"sample(s) {some(bad)} hold NaN or infinity; fill those values in, or leave them out")
        if not np.array_equal(source[indices[-1:]].inputs[0], part.inputs[-1]):
            raise InputError(f"sample {indices[-1]} changes from one reading to the next; turn random transforms off")
        yield part


def _targets(answers: list[Any], task: str, count: int, survey: Survey) -> tuple[np.ndarray, np.ndarray]:
    """The names of the classes, labels or numbers, and each sample's."""
    if answers[0] is None:
        return np.array([], str), np.full(count, -1)
    values = np.concatenate(answers).reshape(count, -1)
    is_text, places = values.dtype.kind in "SU", np.arange(values.shape[1]).astype(str)
    if not is_text and len(bad := np.flatnonzero(~np.isfinite(values).all(1))):
        raise InputError(f"sample(s) {some(bad)} have NaN or infinity as their label")
    is_binary = not is_text and np.isin(values, (0, 1)).all()
    if task == "regression" and not is_text:
        return (places, values.astype(float)) if len(places) > 1 else (places[:0], values[:, 0].astype(float))
    if task == "multilabel" and is_binary:
        return places, values.astype(float)
    if task == "classification" and is_binary and len(places) > 1 and (values.sum(1) == 1).all():
        return places, values.argmax(1)  # one-hot
    if task != "classification" or len(places) > 1 or not (is_text or (values % 1 == 0).all()):
        raise InputError(
            f"labels like {values[0].tolist()} don't fit `task: {task}`. Classes are whole numbers, text or one-hot; "
            "multilabel has a column of 1 and 0 for each label, and regression has numbers"
        )
    texts = np.char.decode(values[:, 0]) if values.dtype.kind == "S" else values[:, 0].astype(str if is_text else int)
    counts = Counter(texts.astype(str).tolist())
    names = spellings.merged(counts, "labels", survey, "number them")
    return number_classes([names[str(text)] for text in texts])


def _split(
    source: Source, data: ArrayData, labels: np.ndarray, copies: np.ndarray, share: float, seed: int, survey: Survey
) -> tuple[np.ndarray, np.ndarray]:
    """Which samples are trained on, and which are held out. `copies` has a number that equal samples share."""
    survey.is_split_by_seed = source.split is None and share < 1
    if source.split is None:
        test = split(strata(labels), copies, share, seed)
        return ~test, test
    sides = {name: side_of(name, data.splits) for name in np.unique(source.split).tolist()}
    if unclear := [name for name, side in sides.items() if side is None]:
        raise InputError(f"say in `splits` which of {some(unclear)} is train, and which is test")
    test = np.array([sides[name] for name in source.split.tolist()])
    copied = ~test & np.isin(copies, copies[test])
    survey.leave_out("a copy of a held-out sample", copied.sum())
    return ~test & ~copied, test


def digest(data: ArrayData) -> str:
    """Of all that a factory's Dataset gives, since nothing else shows which files it reads."""
    with blame(str(data.factory)):
        source = source_of(data)
        whole = hashlib.sha256(str(None if source.split is None else source.split.tolist()).encode())
        for part in _checked_parts(source):
            for array in filter(lambda array: array is not None, part):
                whole.update(str((array.dtype, array.shape)).encode() + array.tobytes())  # type: ignore[union-attr]
    return whole.hexdigest()


def answer(request: str) -> str:
    """For `Digests.output_of`."""
    return digest(ArrayData.model_validate_json(request))
