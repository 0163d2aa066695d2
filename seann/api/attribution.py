"""SEA-NN and probed SEA-NN with Captum's interface."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from captum.attr import Attribution
from torch import Tensor

from seann.api.cases import case_of_numbers
from seann.api.options import request_for, warn_of_failed
from seann.basics.errors import InputError, blame
from seann.config.schema import validate
from seann.config.sections import EnsembleEntry, Entry, ExplainerEntry
from seann.explainers.defaults import add_cheapest_heatmap, add_papers_heatmaps
from seann.explainers.methods import Methods, check_entry
from seann.features.values import ValueSpace
from seann.models.numerics import full_precision
from seann.models.plugin import Context


class SEANN(Attribution):
    """Computes heatmaps of each input, fits a DSF to them, and attributes its marginal gains.

    `explainers` is a config's section of that name; the default is the paper's three heatmaps. `settings` are
    those of `seann.ensemble`. docs/api.md describes the other arguments. The model is copied at each call.
    """

    ensemble = "SEA"
    add_default_heatmaps = staticmethod(add_papers_heatmaps)

    def __init__(
        self,
        model: Any,
        explainers: Mapping[str, Any] | Sequence[str] | None = None,
        *,
        background: Any = None,
        task: str | None = None,
        grid: int | Sequence[int] | None = None,
        separate_channels: bool | None = None,
        columns: Sequence[int] | None = None,
        seed: int = 0,
        rows: int | None = None,
        output: str | None = None,
        returns: str | None = None,
        **settings: Any,
    ) -> None:
        given = {"task": task, "grid": grid, "separate_channels": separate_channels, "columns": columns, "seed": seed}
        self.request = request_for(model, background, None, rows=rows, output=output, returns=returns, **given)
        super().__init__(self.request.source.model)
        self.explainers, self.settings = _entries(explainers), settings
        check_entry(self._combining(["any"]), {})  # refuses a mistake here, and not at the first call

    def _combining(self, heatmaps: Iterable[str]) -> EnsembleEntry:
        return validate(EnsembleEntry, {"class": self.ensemble, "of": list(heatmaps), "params": self.settings})

    @full_precision()
    def attribute(self, inputs: Any, target: Any = None) -> Any:  # type: ignore[override]
        """Maps in the shape of `inputs`. `target=None` means the predicted class."""
        given = inputs[0] if isinstance(inputs, tuple) and len(inputs) == 1 else inputs  # as Captum passes them
        if isinstance(given, Tensor) and given.shape[:1] == (0,):
            return torch.empty_like(given) if given is inputs else (torch.empty_like(given),)
        case = case_of_numbers(self.request._replace(needs_numbers=True), given)
        model, x, features = case.model, case.inputs, case.features.as_a(ValueSpace)
        methods = Methods(self.explainers, model, Context(features, self.request.seed))
        if not self.explainers:
            self.add_default_heatmaps(methods, x)
        methods.entries[type(self).__name__] = self._combining(methods.entries)
        labels = model.targets(x, target, self.request.source.classes())
        for name in methods.entries:
            methods[name].prepare(x)
        result = _empty_like(given, x)
        for part in torch.arange(len(x)).split(features.chunk):
            maps = methods.on(x[part], labels[part], [str(place) for place in part.tolist()])(type(self).__name__)
            if maps is None:
                raise InputError("explainers: imported maps work in the pipeline; here, give them to `seann.ensemble`")
            result[part] = features.lay(maps.or_nan).to(result)
        warn_of_failed(result.flatten(1)[:, 0].isnan().nonzero()[:, 0].tolist(), "get a map of NaN")
        return result if given is inputs else (result,)


class ProbedSEANN(SEANN):
    """The model corrects a cheap map, at `budget` rows a sample. Our extension: docs/probing.md.

    The k largest features' values add up to the share of the target's probability that goes with them.
    """

    ensemble = "ProbedSEA"
    add_default_heatmaps = staticmethod(add_cheapest_heatmap)


def _entries(explainers: Any) -> dict[str, Entry]:
    """From a config's section, or from names of built-ins."""
    if isinstance(explainers, (str, list, tuple)):
        explainers = {str(name): name for name in ([explainers] if isinstance(explainers, str) else explainers)}
    if not isinstance(explainers or {}, Mapping):
        raise InputError(f"explainers is a list of names or a dict of entries, not {type(explainers).__name__}")
    entries = {}
    for name, entry in (explainers or {}).items():
        with blame(f"explainers.{name}"):
            entries[name] = validate(ExplainerEntry, {"class": entry} if isinstance(entry, str) else entry)
    return entries


def _empty_like(given: Any, placed: Tensor) -> Tensor:
    """On the inputs' device, and in their precision unless that is too low to keep a map's order."""
    double = str(getattr(given, "dtype", placed.dtype)).endswith("float64")
    device = given.device if isinstance(given, Tensor) else "cpu"
    return torch.empty(placed.shape, dtype=torch.float64 if double else torch.float32, device=device)
