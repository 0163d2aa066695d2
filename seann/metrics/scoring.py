"""The one loop that scores maps, for the API and the pipeline alike."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from torch import Tensor
from tqdm import tqdm

from seann.basics.batching import spans
from seann.basics.scaling import stretched
from seann.features.samples import Samples
from seann.features.space import FeatureSpace
from seann.metrics.batch import Batch, Explain, Explained
from seann.metrics.entries import Metric
from seann.models.predictor import Predictor


class Scores(NamedTuple):
    """The dicts are by (method, metric)."""

    values: dict[tuple[str, str], np.ndarray]  # (N,), NaN where undefined
    curves: dict[tuple[str, str], np.ndarray]  # (N, points), for the metrics that have them
    finite: np.ndarray  # (N,): the model has an answer for the sample as it is


def score(
    model: Predictor,
    samples: Samples,
    maps: Mapping[str, Tensor],
    metrics: Mapping[str, Mapping[str, Metric]],
    explain: Explain,
    seed: int,
    progress: bool = False,
) -> Scores:
    """Each method's `maps` (N, n), on the `metrics` listed for it. They share whatever model passes they can."""
    count = len(samples.ids)
    values = {(method, name): np.empty(count) for method in maps for name in metrics[method]}
    curves: dict[tuple[str, str], dict[int, np.ndarray]] = {}
    finite = np.empty(count, bool)
    for chosen, features in tqdm(list(_batches(samples)), "scores", disable=not progress):
        places = chosen.tolist()
        ids, masks = [samples.ids[place] for place in places], None if samples.masks is None else samples.masks[chosen]
        batch = Batch(model, features, samples.inputs[chosen], samples.labels[chosen], ids, masks, seed, explain)
        finite[places] = batch.clean.isfinite().all(1).cpu().numpy()
        for method in maps:
            explained = Explained(batch, method, maps[method][chosen, : features.n])
            for name, metric in metrics[method].items():
                values[method, name][places], curve = metric(explained)
                if curve is not None:
                    curves.setdefault((method, name), {}).update(zip(places, curve, strict=True))
    in_order = {key: stretched([own[place] for place in range(count)]) for key, own in curves.items()}
    return Scores(values, in_order, finite)


def _batches(samples: Samples) -> Iterator[tuple[Tensor, FeatureSpace]]:
    """The places of samples with equally many features, few enough that a batch's shared draws stay small."""
    size = max(1, min(512, 50_000 // samples.inputs.shape[1:].numel()))
    for places, features in samples.features.groups(samples.inputs):
        yield from ((places[span], features) for span in spans(len(places), size))
