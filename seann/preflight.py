"""Check an experiment's data, model and plugins before any job starts. `seann.gate` runs this."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch

from seann import plugins, store
from seann.config import Config, CustomModel, FashionData, ImageData, SklearnModel, section_of
from seann.data import fashion
from seann.data.dataset import Dataset
from seann.data.listings import root_of
from seann.data.view import View
from seann.errors import InputError, blame
from seann.experiment import WORKFLOW, has_default_methods
from seann.explainers.methods import Method, check_entry
from seann.forecast import forecast
from seann.grid import Features
from seann.metrics.scoring import check_metric
from seann.models import architectures, estimators
from seann.models.check import FOREIGN, Findings
from seann.models.classes import chosen_output, match
from seann.models.numerics import full_precision
from seann.models.outputs import Reading
from seann.models.plugin import Context, obstacles
from seann.models.predictor import Predictor
from seann.models.preprocessing import preprocessing
from seann.scales import Scale
from seann.seeds import global_seed
from seann.steps import data as data_step
from seann.steps.network import checked_predictor, require_examples, some_rows, starting_network
from seann.tasks import Returns


class Checked(NamedTuple):
    config: Config  # with forward methods, if the default ones need a gradient that the model lacks
    data: Dataset
    model: Predictor
    features: Features
    scales: dict[str, Scale]
    read: dict[str, Any]  # what was read, and what the model is


def check(config: Config, data_files: Sequence[str] = ()) -> dict[str, Any]:
    """What planning needs. The data is taken from the first of `data_files` that exists, or else kept in the last."""
    checked = _check(config, data_files)
    answer = {"count": checked.read["split"]["test"], "scales": checked.scales, "read": checked.read}
    return answer | {"forward_methods": checked.config is not config}


@full_precision()
def with_forecast(config: Config) -> dict[str, Any]:
    """The object of `seann check --json`."""
    config, data, model, features, _, read = _check(config, ())
    count = read["split"]["test"] if config.samples == "all" else min(read["split"]["test"], config.samples)
    with blame("model"):
        cost = forecast(config, data, model, features, count, read["split"])
    return read | {"explained": count, **cost._asdict()}


@full_precision()
def _check(config: Config, data_files: Sequence[str]) -> Checked:
    _check_settings(config)
    data = _read(config, data_files)
    for key, uses in (
        ("select", config.select != "all"),
        ("target", config.target == "true"),
        ("model.train", config.model.train != "none"),
    ):
        if uses and not data.labelled:
            raise InputError(f"{key}: this needs labels, and {config.data.path} has none")
    rows = some_rows(data)
    model = _model(config, data, rows)
    with blame("model"):
        names = match(data.classes, config.model, model.findings.outputs)[0]
    with blame("target"):
        chosen_output(config.target, names, config.task, several=data.labels.ndim > 1)

    features = Features.of(rows, config.grid, data.arrays.get("columns"))
    lacking = obstacles(model, features, data.has_masks)
    if "gradients" in lacking and has_default_methods(config):
        config = config.with_forward_methods()
    for name, entry in config.methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            check_entry(entry, lacking)
        if plugins.spelled(entry.plugin, plugins.GRADIENT_METHODS) in plugins.GRADIENT_METHODS:
            Method(name, entry, model, Context(features, config.seed)).prepare(model.place(rows))
    scales = {}
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            scales[name] = check_metric(name, metric, lacking)[2]
    read = json.loads(str(data.arrays["read"])) | {"model": model.findings.summary()}
    if isinstance(config.data, FashionData) and not config.data.path:
        read |= fashion.WHOLE_SET
    return Checked(config, data, model, features, scales, read)


def _check_settings(config: Config) -> None:
    """What needs neither the data nor the model, and so can be refused at once."""
    for name, entry in config.methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            check_entry(entry, {})
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            check_metric(name, metric, {})
    with blame("model"):
        if isinstance(config.model, SklearnModel):
            estimators.build_estimator(config.model, config.task, config.seed)
        elif isinstance(config.model, CustomModel):
            plugins.bind(plugins.load(config.model.factory), config.model.params)
        elif config.model.kind in ("mlp", "fashion_cnn"):
            plugins.bind(getattr(architectures, config.model.kind), config.model.params)
    with blame("figures.colormap"):
        from matplotlib import colormaps

        if config.figures.colormap not in colormaps:
            raise InputError(f"matplotlib has none of this name; {plugins.hint(config.figures.colormap, colormaps)}")


def _read(config: Config, data_files: Sequence[str]) -> Dataset:
    """The data as the run will have it. The bundled images stand in for those that are yet to be downloaded."""
    with blame("model"):
        fields = preprocessing(config.model, config.data.kind)
    section = config.data.model_dump() | {"path": config.data.path or str(WORKFLOW / "resources" / "fashion_mnist")}
    arrays = _stored(data_files) or data_step.arrays(section, config.test_share, config.seed, [])
    if data_files and config.data.path and "format_version" not in arrays:
        for earlier in Path(data_files[-1]).parent.glob("data-*.npz"):
            earlier.unlink(missing_ok=True)
        store.write(data_files[-1], arrays)
    if not arrays["test"].any():
        raise InputError(f"{config.data.path}: its split holds no sample out")
    root = str(root_of(config.data)) if isinstance(config.data, ImageData) else ""
    return Dataset(arrays, root, View(**fields) if fields else None)


def _stored(data_files: Sequence[str]) -> dict[str, Any]:
    for path in filter(os.path.isfile, data_files):
        with suppress(store.Damaged):  # a job that needs it will name it
            return dict(store.Artifact(path))
    return {}


def _model(config: Config, data: Dataset, rows: torch.Tensor) -> Predictor:
    """The model as far as it exists before the run: untrained, and without weights that are yet to be fetched."""
    if isinstance(config.model, SklearnModel):
        require_examples(data)
        estimator = estimators.build_estimator(config.model, config.task, config.seed)
        returns: Returns = "probabilities" if hasattr(estimator, "predict_proba") else "logits"
        reading, outputs = Reading(config.task, returns, foreign=True), max(1, len(data.classes))
        return Predictor(torch.nn.Module(), None, Findings("estimator", reading, outputs, FOREIGN, False))
    with global_seed(config.seed):
        network = starting_network(config.model, data, config.task, [])
    return checked_predictor(network, config.model, config.task, rows)


if __name__ == "__main__":
    try:
        answer = check(Config.model_validate_json(sys.stdin.buffer.read()), sys.argv[2:])
    except InputError as error:
        sys.exit(str(error))
    Path(sys.argv[1]).write_text(json.dumps(answer), encoding="utf-8")
