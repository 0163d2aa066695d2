"""Check an experiment's data, model and plugins before any job starts. `preflight_process` runs this module."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
lazy from matplotlib import colormaps

from seann import store
from seann.basics.errors import InputError, blame
from seann.basics.seeds import global_seed
from seann.basics.spelling import hint
from seann.config.heatmaps import forward_heatmaps
from seann.config.sections import CustomModel, FittedModel, OwnModel, SklearnModel, section_of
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
from seann.models.plugin import Context, Obstacles, obstacles
from seann.models.predictor import Predictor
from seann.models.targets import classes_of
from seann.pipeline.config import Config
from seann.pipeline.forecast import forecast
from seann.pipeline.preflight_process import Answer, HeldOut
from seann.pipeline.steps import data as data_step
from seann.pipeline.steps.network import checked_predictor, features_of, require_examples, some_rows, starting_network
from seann.pipeline.steps.settings import DataSettings
from seann.pipeline.study import Experiment
from seann.pipeline.watching import Watch
from seann.plugins import descriptions
from seann.plugins.loading import bind, load


class Checked(NamedTuple):
    config: Config  # with the answer's `heatmaps`
    data: Dataset
    model: Predictor
    features: FeatureSpace
    answer: Answer


@full_precision()
def with_forecast(experiment: Experiment) -> dict[str, Any]:
    """The object of `seann check --json`. The cost is that of all seeds."""
    with experiment.named_in_errors():
        return check(experiment.config).answer.with_forecast(experiment)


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
    features = features_of(data, config.modality, config.features)
    if isinstance(config.model, OwnModel):  # it is built to fit, so it would take any order of axes
        with blame("data"):
            features.require_layout(())
    inputs = some_rows(data)
    model, own_classes = _model(config, data)
    with blame("model"):
        names = match(data.classes, config.model, model.findings.outputs, own_classes)[0]
    read = json.loads(str(data.arrays["read"])) | {"model": model.findings.summary()}
    read["notes"] += data.notes
    if read["classes"] or not data.reader.is_to_download:  # a stand-in may lack the classes' names
        with blame("target"):
            chosen_output(config.target, names, config.data.task, several=data.labels.ndim > 1)

    lacking, heatmaps = obstacles(model, features, data.has_masks), None
    if "gradients" in lacking and config.has_default_gradient_methods:
        heatmaps = forward_heatmaps("places" not in lacking)
        config = config.with_heatmaps(heatmaps)
    plugins = _check_methods(config, model, features, inputs, lacking)
    scales, about_metrics = {}, {}
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            cls, _, scales[name] = check_metric(name, metric, lacking)
        about_metrics[name] = descriptions.of_metric(cls, metric.resolve(name)[1], metric.params)
    with blame("model"):
        costs = forecast(config, data, model, features, read["split"])
    found = Answer(
        read=read,
        scales=scales,
        optimised=_optimised(config, plugins),
        about_methods={
            name: descriptions.of_method(entry.plugin, plugins[name], entry.params, getattr(entry, "of", []))
            for name, entry in config.methods.items()
        },
        about_metrics=about_metrics,
        heatmaps=heatmaps,
        costs=costs,
        input_size=inputs[0].numel(),
        common=data.common,
        is_split_by_seed=bool(data.arrays["is_split_by_seed"]),
        held_out={config.seed: _held_out(data)},
    )
    return Checked(config, data, model, features, found)


def _check_methods(
    config: Config, model: Predictor, features: FeatureSpace, inputs: torch.Tensor, lacking: Obstacles
) -> dict[str, Any]:
    """Returns each method's class."""
    plugins = {}
    for name, entry in config.methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            plugins[name] = cls = check_entry(entry, lacking)
        if {"gradients", "embeddings"} & set(cls.check(entry.plugin, entry.params)) and ":" not in entry.plugin:
            Method(name, entry, model, Context(features, config.seed)).prepare(model.place(inputs))
    return plugins


def _optimised(config: Config, plugins: dict[str, Any]) -> dict[str, list[str]]:
    """The metrics that each method works on directly, itself or through its inputs."""
    aims: dict[str, set[str]] = {}
    for name, entry in config.methods.items():
        aims[name] = set(plugins[name].optimises).union(*(aims[source] for source in getattr(entry, "of", [])))
    identities = {key: metric.identity(key) for key, metric in config.metrics.items()}
    return {name: [key for key in identities if identities[key] in own] for name, own in aims.items()}


def _held_out(data: Dataset) -> HeldOut:
    ids = data.arrays["ids"][data.test].tolist() if data.reader.by_sample else []
    return HeldOut(count=json.loads(str(data.arrays["read"]))["split"]["test"], ids=ids)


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
        if config.figures.colormap not in colormaps:
            raise InputError(f"matplotlib has none of this name; {hint(config.figures.colormap, colormaps)}")


def _read(config: Config, data_files: Sequence[str]) -> Dataset:
    """The data as the run will have it, or a stand-in for data that is yet to be downloaded."""
    settings = DataSettings(data=config.data, seed=config.seed, test_share=config.test_share)
    arrays, reader = _stored(data_files) or data_step.arrays(settings), settings.reader
    if data_files and "format_version" not in arrays:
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


def _model(config: Config, data: Dataset) -> tuple[Predictor, list[Any] | None]:
    """The model as far as it exists before the run: untrained, and without weights that are yet to be fetched.

    Also an estimator's own classes.
    """
    if isinstance(config.model, FittedModel):
        with blame("model"):
            fitted = estimators.load_fitted(config.model)
            data.require_suits(fitted)
        return checked_predictor(fitted, config.model, config.data, data), classes_of(fitted)
    if isinstance(config.model, SklearnModel):
        require_examples(data)
        estimator = estimators.build_estimator(config.model, config.data.task, config.seed)
        returns: Returns = "probabilities" if hasattr(estimator, "predict_proba") else "logits"
        reading, outputs = Reading(config.data.task, returns, foreign=True), max(1, len(data.classes))
        return Predictor(torch.nn.Module(), None, Findings("estimator", reading, outputs, FOREIGN, False)), None
    with global_seed(config.seed):
        network = starting_network(config.model, data, config.data.task, [])
    return checked_predictor(network, config.model, config.data, data), None


def answer(request: str) -> str:
    """For `preflight_process`. The model is checked with the first seed, and the data with each that splits it anew."""
    asked, watch = json.loads(request), Watch({})
    torch.set_num_threads(min(asked["threads"], torch.get_num_threads()))
    for given in asked["checks"]:
        config = Config.model_validate(given["experiment"]["config"])
        experiment = Experiment(**given["experiment"] | {"config": config})
        (_, first_files), *further = zip(experiment.seeds, given["data_files"], strict=True)
        with experiment.named_in_errors():
            found = check(config, first_files).answer
            for seed, files in further if found.is_split_by_seed else []:
                found.held_out[seed] = _held_out(_read(config.model_copy(update={"seed": seed}), files))
        found.reads = watch.reads(given["sources"])
        store.write_text(given["answer"], json.dumps(found.model_dump()))
    return ""
