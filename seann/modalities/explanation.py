"""One sample's explanation, as `seann.explain` gives it. Each modality adds how it is drawn."""

import base64
import io
import math
import os
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape
from typing import Any, ClassVar

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image
lazy import pandas as pd

from seann.basics.spelling import printable
from seann.modalities.drawing import STYLE, class_name
from seann.modalities.fonts import make_legible


class Plot(Figure):
    """A figure that shows itself in a notebook, whether or not pyplot is in use."""

    @classmethod
    @contextmanager
    def drawn(cls) -> Iterator[Plot]:
        """An empty one to draw into."""
        with rc_context(STYLE):
            yield (figure := cls(layout="constrained"))
            make_legible(figure)

    def as_png(self, dpi: float) -> bytes:
        self.savefig(content := io.BytesIO(), format="png", dpi=dpi)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_png(min(self.dpi, 130))

    def as_html(self, description: str) -> str:
        source = f"data:image/png;base64,{base64.b64encode(self._repr_png_()).decode()}"
        return f'<img src="{source}" alt="{escape(description)}" style="max-width: 100%">'


@dataclass(kw_only=True, eq=False, repr=False)
class Explanation:
    """A class is its name where the model has names, and else its index. docs/api.md explains each field."""

    modality: ClassVar[str]  # the folder of its class, which a stored explanation names
    noun: ClassVar[str] = "features"
    most_on_a_page: ClassVar[int] = 1000
    has_overview: ClassVar[bool] = False  # a plot of many samples that says more than each one's does

    id: Any
    method: str
    units: str
    by_feature: np.ndarray  # the values as they are scored, in the features' shape
    features: list[str] | None = None  # their names, where they have any
    groups: list[list[int]] = field(default_factory=list)
    r2: float | None = None  # of a fitted DSF, on subsets that it hadn't seen
    base_value: float | None = None  # with the values it adds up to the outcome, where a method promises that
    standard_errors: np.ndarray | None = None
    task: str
    outputs: int
    output: int  # the target's place among the model's outputs
    target: Any
    outcome: float  # the target's probability, or a regression's prediction
    predicted: Any = None
    predicted_probability: float | None = None
    runner_up: Any = None
    runner_up_probability: float | None = None
    removed: int  # how many features the next two are without
    without_top: float
    without_random: float
    rows: float
    seconds: float

    @property
    def values(self) -> np.ndarray:
        return self.by_feature

    @property
    def probability(self) -> float | None:
        return None if self.task == "regression" else self.outcome

    @property
    def trust(self) -> str:
        """What the model says without the top features, beside as many random ones."""
        count = self.by_feature.size
        if count >= 100:
            top, random = (f"{which} {self.removed / count:.0%}" for which in ("the top", "a random"))
        else:
            top, random = f"the top {self.removed} of {count} {self.noun}", f"{self.removed} at random"
        subject = "the prediction" if self.task == "regression" else class_name(self.target)
        whole, left, chance = map(self._number, (self.outcome, self.without_top, self.without_random))
        return f"Removing {top} takes {subject} from {whole} to {left}; {random} takes it to {chance}."

    @property
    def headline(self) -> str:
        if self.task == "regression":
            return f"Predicted {self._number(self.outcome)}"
        predicted = f"{class_name(self.predicted)} ({self.predicted_probability:.2f})"
        if self.runner_up is not None:
            predicted += f", then {class_name(self.runner_up)} ({self.runner_up_probability:.2f})"
        explained = f"Why {class_name(self.target)} ({self.outcome:.2f})? " * (self.target != self.predicted)
        return f"{explained}Predicted {predicted}"

    @property
    def cost(self) -> str:
        return f"{self.method}, {self.rows:,.0f} model rows, {self.seconds:.2g} s"

    def _number(self, value: float) -> str:
        return f"{value:.5g}" if self.task == "regression" else f"{value:.2f}"

    def plot(self) -> Plot:
        with Plot.drawn() as figure:
            self.draw(figure)
        return figure

    def draw(self, figure: Figure) -> None:
        """Into an empty figure, whose size it sets."""
        raise NotImplementedError

    @classmethod
    def overview(cls, explanations: Sequence[Explanation], most: int = 12) -> Plot:
        """The first `most`, in rows."""
        plots = [explanation.plot() for explanation in explanations[:most]]
        if len(plots) == 1:
            return plots[0]
        across = min(len(plots), 3)
        down = math.ceil(len(plots) / across)
        width, height = np.max([plot.get_size_inches() for plot in plots], 0)
        figure = Plot((across * width, down * height), dpi=100)
        for place, plot in enumerate(plots):  # as pictures, since each has laid itself out for its own size
            row, column = divmod(place, across)
            tile = np.asarray(Image.open(io.BytesIO(plot.as_png(150))))
            share = plot.get_size_inches() / figure.get_size_inches()
            centre = np.array([(column + 0.5) / across, 1 - (row + 0.5) / down])
            axes = figure.add_axes((*(centre - share / 2), *share))
            axes.imshow(tile)
            axes.set_axis_off()
        return figure

    @classmethod
    def frame_of(cls, explanations: Sequence[Explanation]) -> pd.DataFrame:
        """A row a sample: what was predicted, and what is left of it without the top features."""
        shown = ["target", "outcome", "predicted", "predicted_probability", "runner_up", "runner_up_probability"]
        shown += ["without_top", "without_random", "rows", "seconds"]
        rows = [[getattr(explanation, name) for name in shown] for explanation in explanations]
        return pd.DataFrame(rows, [explanation.id for explanation in explanations], shown)

    def caption(self, figure: Figure) -> None:
        # Wrapped here, since matplotlib's own wrapping reads a name with dollar signs as a formula.
        figure.suptitle(textwrap.fill(self.headline, int(11 * figure.get_figwidth())), fontsize=11)
        figure.supxlabel(textwrap.fill(self.trust, int(14 * figure.get_figwidth())), fontsize=9)

    def as_text(self) -> str:
        """For a terminal: the values, where words can show them."""
        return ""

    def in_colour(self) -> str:
        """For a terminal that has colours: a line that shows the values, with its escape codes."""
        return ""

    def as_html(self) -> str:
        return self.plot().as_html(f"{self.headline}. {self.trust}")

    def _repr_html_(self) -> str:
        caption = escape(f"{self.id} · {self.cost}")
        return f'<figure style="margin: 0 0 2em">{self.as_html()}<figcaption>{caption}</figcaption></figure>'

    def __repr__(self, colour: bool = False) -> str:
        lines = [f"{self.id}: {self.headline}", *self.as_text().split("\n"), self.trust, f"({self.cost})"]
        first, *rest = map(printable, lines)
        return "\n  ".join(filter(None, [first, self.in_colour() if colour else "", *rest]))

    def __str__(self) -> str:
        return self.__repr__(sys.stdout is not None and sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
