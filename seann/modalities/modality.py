"""What a modality is. Its folder's `__init__` makes one, and imports nothing heavy, since planning reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

from seann.config.sections import DataSection

if TYPE_CHECKING:
    import torch

    from seann.features.space import FeatureSpace
    from seann.modalities.drawing import Drawing
    from seann.modalities.reader import Reader


@dataclass(frozen=True)
class Modality:
    """`package` has the modules `reader`, `features` and `drawing`, each of which is loaded when it is needed."""

    package: str
    sections: tuple[type[DataSection], ...]  # of a config's `data`, each with its own `kind`s
    models: tuple[str, ...]  # the `model.kind`s that fit, beside `custom`
    defaults: Mapping[str, Any]  # a config's `model`, `explainers`, `ensembles` and `metrics`
    has_places: bool = True  # else its features have names, and its maps signs
    has_equal_features: bool = True  # in all samples, which the separate stages of SEA-NN need
    fewest_axes: int = 1  # of a `grid`, so that one past the limit is refused before the data is read

    @property
    def kinds(self) -> list[str]:
        return [kind for section in self.sections for kind in get_args(section.model_fields["kind"].annotation)]

    def reader(self, data: DataSection) -> Reader:
        return import_module(f"{self.package}.reader").reader_of(data)

    def features(self, layout: Mapping[str, Any], device: torch.device) -> FeatureSpace:
        """`layout` is what `Dataset.layout` gave."""
        return import_module(f"{self.package}.features").features_of(layout, device)

    def drawing(self, layout: Mapping[str, Any]) -> Drawing:
        return import_module(f"{self.package}.drawing").drawing_of(layout)
