"""The heatmap stage, and ensembles other than SEA: one method's maps of one shard."""

import time
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from seann import store
from seann.config import EnsembleEntry, ExplainerEntry
from seann.explainers.methods import Entry, Method
from seann.grid import chunk_size
from seann.layout import spans
from seann.models.numerics import full_precision
from seann.steps.runtime import device_name, open_shard


def entry_of(entry: dict[str, Any]) -> Entry:
    return EnsembleEntry(**entry) if "of" in entry else ExplainerEntry(**entry)


@full_precision()
def explain(maps: str, name: str, entry: dict[str, Any], sources: list[str] | None = None, **run: Any) -> None:
    shard = open_shard(**run)
    method = Method(name, entry_of(entry), shard.model, shard.context)
    given = [torch.from_numpy(store.magnitudes(path)).to(shard.inputs.device) for path in sources or []]
    count, size = len(shard.ids), chunk_size(shard.features.input_shape)
    values, magnitudes = np.zeros((2, count, shard.features.n), np.float32)
    failed = np.zeros(count, bool)
    # Processor time, which other jobs on the machine barely change. A job that waits for a GPU spins, so that counts.
    started, rows_before = time.process_time(), shard.model.meter.rows
    for part in tqdm(spans(count, size), name, unit_scale=min(size, count) or 1, unit="sample"):
        made = method(shard.inputs[part], shard.labels[part], shard.ids[part], [source[part] for source in given])
        values[part], magnitudes[part], failed[part] = (tensor.cpu() for tensor in made)
    cost = {"seconds": time.process_time() - started, "rows": shard.model.meter.rows - rows_before}
    extra = {} if np.array_equal(np.abs(values), magnitudes) else {"magnitudes": magnitudes}
    store.write(maps, {"values": values, "failed": failed, **extra, **cost, "device": device_name(shard.inputs.device)})
