"""The explanation of a text, or of an answer by its sources."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
lazy import pandas as pd
lazy from rich.style import Style

from seann.basics.spelling import printable
from seann.modalities.drawing import short
from seann.modalities.explanation import Explanation
from seann.modalities.text import highlighting
from seann.modalities.text.highlighting import CHARACTER_INCHES, LINE_INCHES

_WIDTH = 100  # characters


@dataclass(kw_only=True, eq=False, repr=False)
class TextExplanation(Explanation):
    modality = "text"

    features: list[str]
    text: str
    spans: list[Any]  # each feature's start and stop in `text`
    question: str | None = None  # then `target` is the answer, and the features are its sources

    @property
    def answer(self) -> str | None:
        return None if self.question is None else self.target

    @property
    def noun(self) -> str:  # type: ignore[override]
        is_words = all(len(feature.split()) == 1 for feature in self.features)
        return "sources" if self.question is not None else "words" if is_words else "sentences"

    @property
    def headline(self) -> str:
        if self.question is None:
            return super().headline
        return f"{self.question!r}: {self.target!r}, with a probability of {self._number(self.outcome)}"

    def _group_lines(self) -> Iterator[str]:
        for group in self.groups:
            members = (f"[{place}] {short(self.features[place], 30)!r}" for place in group)
            yield f"These stand in for each other: {', '.join(members)}"

    def as_text(self) -> str:
        strongest = np.argsort(-np.abs(self.values), kind="stable")[:5]
        lines = [
            f"{self.values[place]:+10.3g}  {short(' '.join(self.features[place].split()), 90)}" for place in strongest
        ]
        return "\n".join([*lines, *self._group_lines()])

    def in_colour(self) -> str:
        pieces = highlighting.coloured(self.text, self.spans, self.values)
        safe = ((printable(piece.replace("\n", " ")), colour) for piece, colour, _ in pieces)
        return "".join(
            Style(color="#000000", bgcolor=colour).render(piece) if colour else piece for piece, colour in safe
        )

    def as_html(self) -> str:
        marked = "".join(
            f'<span style="background: {colour}; color: black" title="{value:+.3g}">{escape(piece)}</span>'
            if colour
            else escape(piece)
            for piece, colour, value in highlighting.coloured(self.text, self.spans, self.values)
        )
        key = f"Red speaks for it, and blue against, up to {np.abs(self.values).max():.3g} ({self.units})."
        notes = "<br>".join(map(escape, [key, *self._group_lines(), self.trust]))
        body = f'<p dir="auto" style="white-space: pre-wrap; line-height: 1.9">{marked}</p>'
        whole = f"<b>{escape(self.headline)}</b>{body}<small>{notes}</small>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{whole}</div>'  # or a notebook takes $ for a formula

    def draw(self, figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes = figure.add_subplot(frame_on=False, xticks=[], yticks=[])
        lines = highlighting.draw(axes, self.text, self.spans, self.values, 0, _WIDTH, most_lines=60)
        width, height = _WIDTH * CHARACTER_INCHES + 0.6, lines * LINE_INCHES + 1.8
        figure.set_size_inches(width, height)
        axes.set(
            xlim=(0, _WIDTH), ylim=(lines, 0), position=(0.3 / width, 1.2 / height, 1 - 0.6 / width, 1 - 1.8 / height)
        )
        reach = max(float(np.abs(np.nan_to_num(self.values)).max()), 1e-30)
        bar = figure.add_axes((0.3, 0.95 / height, 0.4, 0.1 / height))
        figure.colorbar(
            ScalarMappable(Normalize(-reach, reach), highlighting.COLOURS),
            bar,
            orientation="horizontal",
            label=self.units,
        )
        self.caption(figure)

    @classmethod
    def frame_of(cls, explanations: Sequence[Any]) -> pd.DataFrame:
        """A row a feature."""
        rows = [
            (own.id, own.target, *pair) for own in explanations for pair in zip(own.features, own.values, strict=True)
        ]
        return pd.DataFrame(rows, columns=["sample", "target", "feature", "value"]).set_index("sample")
