"""From what a user has written to texts with their features, for the API and the pipeline alike."""

from collections.abc import Sequence
from typing import Any

from seann.basics.errors import InputError
from seann.modalities.text import Unit
from seann.modalities.text.coding import Text
from seann.modalities.text.spans import MOST_CHARACTERS, MOST_FEATURES, features_in, sentences_in


def as_text(text: str, unit: Unit) -> Text:
    _require_within(len(text), MOST_CHARACTERS, "characters")
    return _checked(Text(text, features_in(text, unit)))


def as_sources(sources: str | Sequence[str], question: str, answer: str | None) -> Text:
    """`sources` is a list, or one text that is split into sentences."""
    listed = [sources] if isinstance(sources, str) else list(sources)
    parts = [*listed, question] if answer is None else [*listed, question, answer]
    if not all(isinstance(part, str) and part.strip() for part in parts):
        raise InputError("each source, the question and any answer must be a text that isn't blank")
    separator = "\n\n" if any("\n" in source or len(source) > 400 for source in listed) else " "
    text, spans, start = separator.join(listed), [], 0
    _require_within(len(text), MOST_CHARACTERS, "characters")
    for source in listed:
        spans.append((start, start + len(source)))
        start += len(source) + len(separator)
    spans = sentences_in(text) if isinstance(sources, str) else spans
    return _checked(Text(text, spans, (question, (answer or "").strip())))


def fitting(text: str, tokenizer: Any, limit: int, truncate: bool) -> str:
    """The text, or as much of it as the model reads. Cutting comes first, or a deletion would bring new words in."""
    _require_within(len(text), 100 * MOST_CHARACTERS, "characters")
    count = len(tokenizer(text, verbose=False)["input_ids"])
    if count <= limit:
        return text
    if not truncate:
        raise InputError(
            f"it has {count:,} tokens, and the model reads {limit:,}. Shorten it, or set `truncate` to true"
        )
    spans = tokenizer(text, truncation=True, max_length=limit, return_offsets_mapping=True)["offset_mapping"]
    return text[: max(stop for _, stop in spans)]


def mask_of(mask: bool | str, tokenizer: Any) -> str | None:
    """What a removed feature becomes. None deletes it."""
    if mask is True and not (own := getattr(tokenizer, "mask_token", None) or getattr(tokenizer, "unk_token", None)):
        raise InputError("mask: the model has no token for it; give the text that stands for a removed word")
    return own if mask is True else mask or None


def _checked(text: Text) -> Text:
    if not text.spans:
        raise InputError("there is no word in it")
    _require_within(len(text.spans), MOST_FEATURES, "features")
    return text


def _require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}")
