"""Preprocessed signals, volumes and images in memory."""

from typing import Any

from seann.features.choice import space_for
from seann.features.grid import Grid
from seann.modalities.array.explanation import ArrayExplanation
from seann.modalities.case import Case, Request
from seann.modalities.explanation import Explanation


class ArrayCase(Case):
    features: Grid

    def __init__(self, request: Request, inputs: Any) -> None:
        self.model = request.predictor()
        self.inputs = self.model.accept(inputs, request.ids)
        self.features = space_for(self.inputs, request.grid, None, None, request.separate_channels).as_a(Grid)
        self.ids = range(len(self.inputs))

    def explanations(self, places: range, found: list[dict[str, Any]]) -> list[Explanation]:
        return [self.explanation(place, **own) for place, own in zip(places, found, strict=True)]

    def explanation(self, place: int, **found: Any) -> Explanation:
        sample = self.inputs[place].cpu().numpy()
        return ArrayExplanation(sample=sample, separate_channels=self.features.tiling.separate_channels, **found)
