"""Audit the model: remove the regions that its maps share from held-out samples, and copy them into others."""

import json
import math
from collections import defaultdict
from functools import partial

import numpy as np
import torch
from torch import Tensor

from seann import store
from seann.features.space import FeatureSpace
from seann.features.values import ValueSpace
from seann.models.numerics import full_precision
from seann.models.predictor import Predictor
from seann.models.regions import Region, Sharing, Tally, changed_logits, selected
from seann.pipeline.steps.runtime import open_shard
from seann.pipeline.steps.settings import AuditSettings, Reads, nothing_read
from seann.reading.splits import queue
from seann.report.findings import Audit, Copied, Finding

_MOST_CLASSES, _MOST_SAMPLES = 12, 128
_REGION = 0.03  # of the features
_WORDS = Sharing(top=0.1, least=0, most=5)  # a word is rare, so any that recurs counts


@full_precision()
def examine(
    samples: list[str],
    maps: list[str],
    weights: list[str],
    dataset: str,
    predictions: str,
    audit: str,
    settings: AuditSettings,
    reads: Reads = nothing_read,
) -> None:
    model, _, first_shard = open_shard(samples[0], weights, [], settings)
    held_out = _HeldOut(model, first_shard.features, dataset, predictions, settings)
    regions = _regions(_tallies(samples, maps, held_out))
    findings = [held_out.test(region, output) for output, region in regions.items()]
    found = Audit(method=settings.method, findings=[finding for finding in findings if finding])
    store.write(audit, {"audit": found.model_dump_json(), "reads": reads()})


def _tallies(samples: list[str], maps: list[str], held_out: _HeldOut) -> dict[int | None, Tally]:
    """By the class that was explained, and under None for all samples."""
    settings, features, is_regression = held_out.settings, held_out.features, held_out.model.task == "regression"
    sharing = Sharing(_REGION, 0.2, math.ceil(_REGION * features.n)) if settings.modality.has_equal_features else _WORDS
    tallies: dict[int | None, Tally] = defaultdict(partial(Tally, sharing))
    in_use = iter(store.rows_in_use(samples, settings.dropped))
    for shard, shard_maps in zip(map(store.Artifact, samples), map(store.Artifact, maps), strict=True):
        inputs = torch.from_numpy(settings.reader.as_inputs(shard["inputs"], held_out.data.preprocessing))
        values = np.abs(shard_maps["values"]) if is_regression else shard_maps["values"]
        for names, own, target in zip(features.names(inputs), values, shard["targets"].tolist(), strict=True):
            groups = [None] if is_regression else [None, target]
            for group in groups if next(in_use) else []:
                tallies[group].add(names, own)
    return tallies


def _regions(tallies: dict[int | None, Tally]) -> dict[int | None, Region]:
    """That of all samples, and those of the classes that share theirs most. A few samples agree by chance."""
    regions = {output: region for output, tally in tallies.items() if (region := tally.region())}
    doubts = {own: tallies[own].samples ** -0.5 - regions[own].shared_by for own in regions if own is not None}
    classes = sorted(doubts, key=lambda output: (doubts[output], output))[:_MOST_CLASSES]
    return {output: regions[output] for output in [None, *classes] if output in regions}


class _HeldOut:
    """All held-out samples, explained or not. Without labels, the model's own answers count as right."""

    def __init__(
        self, model: Predictor, features: FeatureSpace, dataset: str, predictions: str, settings: AuditSettings
    ) -> None:
        self.model, self.features, self.settings = model, features, settings
        tested = store.Artifact(predictions)
        self.data = settings.reader.open(store.Artifact(dataset), json.loads(str(tested["preprocessing"])))
        self.truth = tested["truth" if self.data.labelled else "predicted"].astype(float)
        order = queue(self.data.arrays["ids"][self.data.test], settings.seed)
        self.order = order[tested["finite"][order]]

    def test(self, region: Region, output: int | None) -> Finding | None:
        is_member = self._is_of(output)
        rows = self._with_any(self.order[is_member], region)
        if len(rows) == 0:
            return None
        inputs = self._inputs(rows)
        chosen = selected(self.features, inputs, region.names, self.settings.seed)
        whole, removed, control = (
            self._quality(changed_logits(self.model, self.features, inputs, gone), rows, output)
            for gone in (torch.zeros_like(chosen.region), *chosen)
        )
        return Finding(
            output=output,
            names=region.names,
            places=chosen.region[0].nonzero()[:, 0].tolist() if self.settings.modality.has_equal_features else [],
            shared_by=region.shared_by,
            samples=len(rows),
            whole=whole,
            removed=removed,
            control=control,
            copied=self._copied(region, output, inputs, self.order[~is_member][: self._most]),
        )

    def _copied(self, region: Region, output: int | None, donors: Tensor, others: np.ndarray) -> Copied | None:
        if output is None or len(others) == 0 or not isinstance(self.features, ValueSpace):
            return None
        inputs = self._inputs(others)
        with_region, with_control = (
            self._says(changed_logits(self.model, self.features, inputs, gone, donors), output).mean()
            for gone in selected(self.features, inputs, region.names, self.settings.seed)
        )
        return Copied(samples=len(others), with_region=with_region, with_control=with_control)

    @property
    def _most(self) -> int:
        return min(_MOST_SAMPLES, 4 * self.features.chunk)

    def _is_of(self, output: int | None) -> np.ndarray:
        truth = self.truth[self.order]
        if output is None:
            return np.ones(len(truth), bool)
        return truth == output if truth.ndim == 1 else truth[:, output] == 1

    def _with_any(self, rows: np.ndarray, region: Region) -> np.ndarray:
        """The first of `rows` that have any of the region's features."""
        if len(rows) and not self.settings.modality.has_equal_features:
            rows = rows[: 16 * _MOST_SAMPLES]
            rows = rows[[not set(region.names).isdisjoint(own) for own in self.features.names(self._inputs(rows))]]
        return rows[: self._most]

    def _inputs(self, rows: np.ndarray) -> Tensor:
        return self.model.place(torch.from_numpy(self.data.inputs(self.data.test[rows])))

    def _says(self, logits: np.ndarray, output: int) -> np.ndarray:
        return logits.argmax(1) == output if self.truth.ndim == 1 else logits[:, output] > 0

    def _quality(self, logits: np.ndarray, rows: np.ndarray, output: int | None) -> float:
        truth = self.truth[rows]
        if self.model.task == "regression":
            return float(np.nanmean(np.abs(logits - truth)))
        if output is not None:
            return float(self._says(logits, output).mean())
        right = logits.argmax(1) == truth if truth.ndim == 1 else (((logits > 0) == truth) | np.isnan(truth)).all(1)
        return float(right.mean())
