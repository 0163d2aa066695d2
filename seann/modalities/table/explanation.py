"""The explanation of a table's row, and the plots of many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from seann.basics.errors import InputError
from seann.basics.spelling import hint
from seann.modalities.drawing import class_name
from seann.modalities.explanation import Explanation, Plot
from seann.modalities.table import plots
from seann.modalities.table.plots import Attributed, Cell

_KINDS = ("overview", "importance", "beeswarm", "dependence")


@dataclass(kw_only=True, eq=False, repr=False)
class TableExplanation(Explanation):
    modality = "table"
    noun = "columns"
    most_on_a_page = 40
    has_overview = True

    features: list[str]
    data: list[Cell]  # the row itself

    def draw(self, figure: Figure) -> None:
        figure.set_size_inches(8, 0.6 + plots.height_for(min(13, len(self.features))))
        units = self.units if self.task == "regression" else f"{self.units} of {class_name(self.target)}"
        row = Attributed(self.features, self.values[None], [self.data], units)
        plots.waterfall(figure.add_subplot(), row, self.base_value, self.standard_errors)
        self.caption(figure)

    def as_text(self) -> str:
        strongest = np.argsort(-np.abs(self.values), kind="stable")[:5]
        return "\n".join(
            f"{self.values[at]:+10.3g}  {self.features[at]} = {plots.written(self.data[at])}" for at in strongest
        )

    @classmethod
    def frame_of(cls, explanations: Sequence[Any]) -> pd.DataFrame:
        """A row a sample, and a column a feature."""
        values = np.stack([own.values for own in explanations])
        return pd.DataFrame(values, [own.id for own in explanations], explanations[0].features)

    @classmethod
    def overview(cls, explanations: Sequence[Any], kind: str | None = None, column: str | None = None) -> Plot:  # type: ignore[override]
        """`kind` is importance, beeswarm or dependence, by default the first two. `column` is the last one's."""
        if kind is None and column is None and len(explanations) == 1:
            return explanations[0].plot()
        kind, table = kind or ("overview" if column is None else "dependence"), _towards_one_class(explanations)
        if kind not in _KINDS or column not in (None, *table.names):
            wrong, known = (kind, _KINDS) if kind not in _KINDS else (str(column), table.names)
            raise InputError(f"there is no plot of {wrong!r}; {hint(wrong, known)}")
        with Plot.drawn() as figure:
            height = 4.5 if kind == "dependence" else plots.height_for(len(table.names))
            figure.set_size_inches(12 if kind == "overview" else 7, height)
            if kind == "dependence":
                place = table.strongest[0] if column is None else table.names.index(column)
                plots.dependence(figure.add_subplot(), table, place)
            else:
                drawn = [draw for draw in (plots.importance, plots.beeswarm) if kind in ("overview", draw.__name__)]
                for draw, axes in zip(drawn, figure.subplots(1, len(drawn), squeeze=False)[0], strict=True):
                    draw(axes, table)
        return figure


def _towards_one_class(explanations: Sequence[Any]) -> Attributed:
    first = explanations[0]
    names = {own.output: own.target for own in explanations}
    values, outputs = np.stack([own.values for own in explanations]), np.array([own.output for own in explanations])
    is_binary = first.task == "classification" and first.outputs == 2
    table = Attributed(first.features, values, [own.data for own in explanations], first.units)
    return table if first.task == "regression" else plots.towards_one_class(table, outputs, names, is_binary)
