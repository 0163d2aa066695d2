"""A text as one row of numbers, which says where its features lie and which are removed. It needs no torch.

Each character is its code point plus one, with flags above it. Zeros pad the row, and a removed character is negative.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seann.modalities.text.spans import Span

INSIDE, FIRST, PART = 2**21, 2**22, 2**23  # of a feature; and the mark before a further part. All exact in float32


class Text(NamedTuple):
    text: str
    spans: Sequence[Span]  # of its features
    further: Sequence[str] = ()  # parts that hold no feature, such as a question

    @property
    def features(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans]


def encode(texts: Sequence[Text], width: int | None = None) -> np.ndarray:
    rows = []
    for text, spans, further in texts:
        row = _points(text)
        for start, stop in spans:
            row[start:stop] += INSIDE
            row[start] += FIRST
        rows.append(np.concatenate([row, *(np.append(PART, _points(part)) for part in further)]))
    codes = np.zeros((len(rows), width or max(map(len, rows))), np.float32)
    for own, row in zip(codes, rows, strict=True):
        own[: len(row)] = row
    return codes


def decode(row: np.ndarray) -> tuple[Text, np.ndarray]:
    """Also which of its features are kept."""
    codes = np.abs(row[row != 0]).astype(np.int64)
    own, *further = np.split(codes, np.flatnonzero(codes == PART))
    starts = np.flatnonzero(own & FIRST)
    breaks = np.flatnonzero(np.append(own & (INSIDE | FIRST), 0) != INSIDE)
    stops = breaks[np.searchsorted(breaks, starts, "right")]
    spans = list(zip(starts.tolist(), stops.tolist(), strict=True))
    return Text(_letters(own), spans, [_letters(part[1:]) for part in further]), row[starts] > 0


def without(text: Text, kept: np.ndarray, mask: str | None = None) -> str:
    """A deleted feature takes the blanks on one side along, so that no gap shows where it was."""
    whole, parts, done = text.text, [], 0
    for (start, stop), is_kept in zip(text.spans, kept, strict=True):
        gap, done = whole[done:start], stop
        parts += [gap, whole[start:stop] if is_kept else mask or ""]
    if mask is None:
        _close_gaps(parts, kept)
    return "".join(parts) + whole[done:]


def _close_gaps(parts: list[str], kept: np.ndarray) -> None:
    """`parts` has a gap and a feature in turn. Between two kept features, the widest of the gaps stays."""
    widest, has_begun = parts[0] if parts else "", False
    for place, is_kept in enumerate(kept):
        widest = max(widest, parts[2 * place], key=len) if has_begun else widest
        parts[2 * place] = widest if is_kept else ""
        if is_kept:
            widest, has_begun = "", True


def _points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.int64) + 1


def _letters(codes: np.ndarray) -> str:
    return (codes % INSIDE - 1).astype(np.uint32).tobytes().decode("utf-32-le", "surrogatepass")
