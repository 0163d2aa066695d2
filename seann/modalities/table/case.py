"""A table in memory."""

from typing import Any

from seann.features.columns import Columns
from seann.modalities.case import Case, Request
from seann.modalities.explanation import Explanation


class TableCase(Case):
    def __init__(self, request: Request, inputs: Any) -> None:
        self.model = request.predictor()
        self.inputs = self.model.accept(inputs, request.ids)
        self.features, self.ids = Columns(self.inputs.shape[1], request.columns), range(len(self.inputs))

    def explanation(self, place: int, **found: Any) -> Explanation:
        return Explanation(**found)
