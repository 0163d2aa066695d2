"""A column of text, as its distinct values. Each is looked at once, however many rows hold it."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seann.reading.sheets import TEXT

MISSING = {"", "n/a", "#n/a", "#na", "nan", "<na>", "nat", "null", "\\n", "?", "--", ".", "—"}
# Among numbers and dates these are missing too. Among words they may be North America, or no symptom.
MAYBE_MISSING = {"na", "n.a.", "none", "nil", "unknown", "missing", "-", "–"}


def matches(texts: pd.Series, pattern: str) -> np.ndarray:
    """Which texts are the pattern, whole. Arrow's engine is many times as fast as Python's; its digits are 0 to 9."""
    return np.array(pc.match_substring_regex(pa.array(texts), f"^(?:{pattern})$"), bool)


def replaced(texts: pd.Series, which: np.ndarray, others: Sequence[str]) -> pd.Series:
    """With `others` in place of the texts `which` (booleans)."""
    changed = texts.to_numpy(object, copy=True)
    changed[which] = others
    return pd.Series(changed, texts.index, TEXT, texts.name)


@dataclass(frozen=True)
class Fields:
    texts: pd.Series  # distinct, indexed by the first line that each is on, and named as the column
    counts: np.ndarray  # of each text
    codes: np.ndarray  # each row's place in `texts`, or -1 for a missing field
    lines: pd.Index  # of the rows

    @classmethod
    def of(cls, column: pd.Series, missing: Collection[str] = ()) -> Fields:
        """Empty fields are missing, and so are those spelled exactly as in `missing`."""
        codes, distinct = pd.factorize(column if column.dtype == TEXT else column.astype(TEXT).str.strip())
        first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))  # codes rise as they first appear
        texts = pd.Series(distinct, column.index[first], name=column.name)
        foreign = ~np.array(pc.string_is_ascii(pa.array(texts)), bool)
        if foreign.any():
            texts = replaced(texts, foreign, [unicodedata.normalize("NFC", text) for text in texts[foreign]])
        fields = cls(texts, np.bincount(codes[codes >= 0], minlength=len(texts)), codes, column.index)
        return fields.without(texts.isin(["", *missing]).to_numpy(bool))

    def without(self, gone: np.ndarray) -> Fields:
        """With the texts `gone` (booleans) as missing."""
        if not gone.any():
            return self
        places = np.append(np.where(gone, -1, np.cumsum(~gone) - 1), -1)
        return replace(self, texts=self.texts[~gone], counts=self.counts[~gone], codes=places[self.codes])

    def among(self, words: Collection[str]) -> np.ndarray:
        """Which texts are one of `words`, in any letter case."""
        return self.texts.str.lower().isin(list(words)).to_numpy(bool)

    def match(self, pattern: str) -> np.ndarray:
        return matches(self.texts, pattern)

    def mostly(self, fits: np.ndarray) -> bool:
        """By rows or, where one word fills most of them, by distinct texts."""
        return bool(self.counts[fits].sum() > self.counts.sum() / 2 or (fits.sum() >= 10 and fits.mean() > 0.5))

    def first(self, which: Any) -> str:
        """Where the first of these texts is, for a message."""
        texts = self.texts[which]
        return f"line {texts.index[0]}, column {texts.name!r}: {texts.iloc[0][:80]!r}"

    def by_row(self, values: Any) -> pd.Series:
        """One value for each text -> one for each row, NaN where it is missing."""
        taken = pd.Series(values).array.take(self.codes, allow_fill=True)
        return pd.Series(taken, self.lines, name=self.texts.name)
