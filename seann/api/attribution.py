"""SEA-NN and probed SEA-NN with Captum's interface."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from captum.attr import Attribution
from torch import Tensor

from seann.config import EnsembleEntry, ExplainerEntry
from seann.errors import blame
from seann.explainers.methods import Entry, Methods, check_entry
from seann.grid import Features, checked, chunk_size
from seann.models.plugin import Context
from seann.models.predictor import Predictor, has_gradients
from seann.schema import validate

HEATMAPS = {
    "ig": {"class": "IntegratedGradients"},
    "saliency": {"class": "Saliency"},
    "smooth_ig": {"class": "IntegratedGradients", "params": {"noise_draws": 3}},
}
FORWARD_HEATMAPS = {"ablation": {"class": "FeatureAblation"}, "shapley": {"class": "ShapleyValueSampling"}}


class SEANN(Attribution):
    """Computes heatmaps of each input, fits a DSF to them, and attributes its marginal gains.

    `explainers` is a config's section of that name; the default is the paper's three heatmaps. `settings` are
    those of `seann.ensemble`. docs/api.md describes the other arguments. The model is copied at each call.
    """

    ensemble = "SEA"

    def __init__(
        self,
        model: Any,
        explainers: Mapping[str, Any] | None = None,
        *,
        task: str = "classification",
        grid: int | Sequence[int] = 28,
        columns: Sequence[int] | None = None,
        seed: int = 0,
        rows: int | None = None,
        output: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(model)
        self.task, self.rows, self.output = task, rows, output
        self.grid, self.columns, self.seed = grid, columns, seed
        explainers = explainers or (HEATMAPS if has_gradients(model) else FORWARD_HEATMAPS)
        self.entries: dict[str, Entry] = {}
        for name, entry in explainers.items():
            with blame(f"explainers.{name}"):
                self.entries[name] = validate(ExplainerEntry, entry)
        self.name = type(self).__name__
        combined = validate(EnsembleEntry, {"class": self.ensemble, "of": list(explainers), "params": settings})
        check_entry(combined, {})
        self.entries[self.name] = combined

    def attribute(self, inputs: Any, target: Any = None) -> Any:  # type: ignore[override]
        """Maps in the shape of `inputs`, each scaled to 0..1. `target=None` means the predicted class."""
        if isinstance(inputs, tuple):  # as Captum's metrics and noise tunnel pass them
            (single,) = inputs
            return (self.attribute(single, target),)
        model = Predictor.of(self.forward_func, self.task, self.rows, self.output)
        device = inputs.device if isinstance(inputs, Tensor) else torch.device("cpu")
        given = checked(inputs, "inputs", device)
        features = Features.of(model.place(given[:1]), self.grid, self.columns)
        methods = Methods(self.entries, model, Context(features, self.seed))
        result = torch.empty(given.shape, device=device, dtype=given.dtype if given.is_floating_point() else None)
        if len(given) == 0:
            return result
        labels = model.fast(model.place(given[:1])).targets(model.place(given), target)
        for rows in torch.arange(len(given)).split(chunk_size(features.input_shape)):
            maps = methods.on(model.place(given[rows]), labels[rows], [str(row) for row in rows.tolist()])(self.name)
            assert maps is not None
            result[rows] = features.spread(maps.values).to(result)
        return result


class ProbedSEANN(SEANN):
    """SEA-NN whose DSF is then corrected by the model, at `budget` rows a sample. Our extension: docs/probing.md."""

    ensemble = "ProbedSEA"
