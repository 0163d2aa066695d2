"""The heatmap stage, and ensembles other than SEA: one method's maps of one shard."""

import time

import numpy as np
import torch
from tqdm import tqdm

from seann import store
from seann.basics.batching import spans
from seann.explainers.methods import Method, Source
from seann.models.numerics import full_precision
from seann.pipeline.steps.runtime import device_name, open_shard
from seann.pipeline.steps.settings import MapSettings, Reads, nothing_read


@full_precision()
def explain(
    samples: str,
    weights: list[str],
    training: list[str],
    sources: list[str],
    maps: str,
    settings: MapSettings,
    reads: Reads = nothing_read,
) -> None:
    model, context, (features, inputs, labels, ids, _) = open_shard(samples, weights, training, settings)
    method = Method(settings.name, settings.entry, model, context)
    if len(ids):  # what is done once for a shard is no part of a sample's cost
        method.prepare(inputs)
    given = [
        torch.from_numpy(np.stack([store.Artifact(path)["values"], store.magnitudes(path)])).to(inputs.device)
        for path in sources
    ]
    values, magnitudes = np.zeros((2, len(ids), features.n), np.float32)
    failed = np.zeros(len(ids), bool)
    # Processor time, which other jobs on the machine barely change. A job that waits for a GPU spins, so that counts.
    started, rows_before = time.process_time(), model.meter.rows
    parts = spans(len(ids), features.chunk)
    for part in tqdm(parts, settings.name, unit_scale=min(features.chunk, len(ids)) or 1, unit="sample"):
        made = method(inputs[part], labels[part], ids[part], [Source(*source[:, part]) for source in given])
        values[part], magnitudes[part], failed[part] = (tensor.cpu() for tensor in made)
    cost = {"seconds": time.process_time() - started, "rows": model.meter.rows - rows_before}
    extra = {} if np.array_equal(np.abs(values), magnitudes) else {"magnitudes": magnitudes}
    details = [method.plugin.details.get(sample, {}) for sample in ids]
    extra |= {
        "bases": np.array([own.get("base_value", np.nan) for own in details]),
        "units": np.array(method.plugin.units() if len(ids) else ""),
    }
    made_with = {"device": device_name(inputs.device), "reads": reads()}
    store.write(maps, {"values": values, "failed": failed, **extra, **cost, **made_with})
