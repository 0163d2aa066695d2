"""Check an experiment's data, model and plugins before any job starts. `preflight_process` runs this module."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from seann import store
from seann.basics.errors import InputError, blame
from seann.basics.processes import answer
from seann.basics.seeds import global_seed
from seann.basics.spelling import hint, spelled
from seann.config.heatmaps import forward_heatmaps
from seann.config.sections import CustomModel, OwnModel, SklearnModel, section_of
from seann.config.tasks import Returns
from seann.explainers.methods import Method, check_entry
from seann.features.space import FeatureSpace
from seann.metrics.entries import check_metric
from seann.modalities.reader import Dataset
from seann.models import architectures, estimators
from seann.models.check import FOREIGN, Findings
from seann.models.classes import chosen_output, match
from seann.models.numerics import full_precision
from seann.models.outputs import Reading
from seann.models.plugin import Context, obstacles
from seann.models.predictor import Predictor
from seann.pipeline.config import Config
from seann.pipeline.forecast import forecast
from seann.pipeline.preflight_process import Answer
from seann.pipeline.steps import data as data_step
from seann.pipeline.steps.network import checked_predictor, require_examples, some_rows, starting_network
from seann.pipeline.steps.settings import DataSettings
from seann.plugins.catalogue import GRADIENT_METHODS
from seann.plugins.loading import bind, load


class Checked(NamedTuple):
    config: Config  # with the answer's `heatmaps`
    data: Dataset
    model: Predictor
    features: FeatureSpace
    answer: Answer


@full_precision()
def with_forecast(config: Config) -> dict[str, Any]:
    """The object of `seann check --json`."""
    config, data, model, features, found = check(config)
    count = config.explained_of(found.read["split"]["test"])
    with blame("model"):
        cost = forecast(config, data, model, features, count, found)
    return found.read | {"explained": count, **cost._asdict()}


@full_precision()
def check(config: Config, data_files: Sequence[str] = ()) -> Checked:
    """The data is taken from the first of `data_files` that exists, or else kept in the last."""
    _check_settings(config)
    data = _read(config, data_files)
    for key, uses in (
        ("select", config.select != "all"),
        ("target", config.target == "true"),
        ("model.train", config.model.train != "none"),
    ):
        if uses and not data.labelled:
            raise InputError(f"{key}: this needs labels, and {config.data.path or 'the data'} has none")
    layout = {name: np.asarray(value) for name, value in data.layout(config.features).items()}
    features = config.modality.features(layout, torch.device("cpu"))
    if isinstance(config.model, OwnModel):  # it is built to fit, so it would take any order of axes
        with blame("data"):
            features.require_layout(())
    inputs = some_rows(data)
    model = _model(config, data, inputs)
    with blame("model"):
        names = match(data.classes, config.model, model.findings.outputs)[0]
    with blame("target"):
        chosen_output(config.target, names, config.data.task, several=data.labels.ndim > 1)

    lacking, heatmaps = obstacles(model, features, data.has_masks), None
    if "gradients" in lacking and config.has_default_gradient_methods:
        heatmaps = forward_heatmaps("places" not in lacking)
        config = config.with_heatmaps(heatmaps)
    for name, entry in config.methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            check_entry(entry, lacking)
        if spelled(entry.plugin, GRADIENT_METHODS) in GRADIENT_METHODS:
            Method(name, entry, model, Context(features, config.seed)).prepare(model.place(inputs))
    scales = {}
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            scales[name] = check_metric(name, metric, lacking)[2]
    read = json.loads(str(data.arrays["read"])) | {"model": model.findings.summary()}
    shard_size = data.reader.samples_a_shard(inputs[0].numel())
    found = Answer(read=read, scales=scales, samples_a_shard=shard_size, heatmaps=heatmaps)
    return Checked(config, data, model, features, found)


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
            estimators.build_estimator(config.model, config.data.task, config.seed)
        elif isinstance(config.model, CustomModel):
            bind(load(config.model.factory), config.model.params)
        elif isinstance(config.model, OwnModel):
            bind(architectures.OWN[config.model.kind], config.model.params)
        config.modality.reader(config.data).check_model(config.model)
    with blame("figures.colormap"):
        from matplotlib import colormaps

        if config.figures.colormap not in colormaps:
            raise InputError(f"matplotlib has none of this name; {hint(config.figures.colormap, colormaps)}")


def _read(config: Config, data_files: Sequence[str]) -> Dataset:
    """The data as the run will have it, or a stand-in for data that is yet to be downloaded."""
    settings = DataSettings(data=config.data, seed=config.seed, test_share=config.test_share)
    arrays, reader = _stored(data_files) or data_step.arrays(settings), settings.reader
    if data_files and not reader.downloads and "format_version" not in arrays:
        for earlier in Path(data_files[-1]).parent.glob("data-*.npz"):
            earlier.unlink(missing_ok=True)
        store.write(data_files[-1], arrays)
    if not arrays["test"].any():
        raise InputError(f"{config.data.path or 'data'}: its split holds no sample out")
    with blame("model"):
        return reader.open(arrays, reader.preprocessing(config.model, arrays))


def _stored(data_files: Sequence[str]) -> dict[str, Any]:
    for path in filter(os.path.isfile, data_files):
        with suppress(store.Damaged):  # a job that needs it will name it
            return dict(store.Artifact(path))
    return {}


def _model(config: Config, data: Dataset, inputs: torch.Tensor) -> Predictor:
    """The model as far as it exists before the run: untrained, and without weights that are yet to be fetched."""
    if isinstance(config.model, SklearnModel):
        require_examples(data)
        estimator = estimators.build_estimator(config.model, config.data.task, config.seed)
        returns: Returns = "probabilities" if hasattr(estimator, "predict_proba") else "logits"
        reading, outputs = Reading(config.data.task, returns, foreign=True), max(1, len(data.classes))
        return Predictor(torch.nn.Module(), None, Findings("estimator", reading, outputs, FOREIGN, False))
    with global_seed(config.seed):
        network = starting_network(config.model, data, config.data.task, [])
    return checked_predictor(network, config.model, config.data.task, inputs)


def _answer(request: str) -> str:
    given = json.loads(request)
    return json.dumps(check(Config.model_validate(given["config"]), given["data_files"]).answer.model_dump())


if __name__ == "__main__":
    answer(_answer)
