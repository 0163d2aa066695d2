"""Check an experiment's data, model and plugins before any job starts. `seann.gate` runs this."""

import json
import sys
from pathlib import Path
from typing import Any

import torch

from seann import plugins
from seann.config import Config, CustomModel, FashionData, ImageData, SklearnModel, section_of
from seann.data import fashion
from seann.data.dataset import Dataset
from seann.data.listings import root_of
from seann.data.pictures import View
from seann.errors import InputError, blame
from seann.experiment import WORKFLOW, has_default_methods
from seann.explainers.methods import Method, check_entry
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
from seann.seeds import global_seed
from seann.steps import data as data_step
from seann.steps.network import checked_predictor, require_examples, some_rows, starting_network


@full_precision()
def check(config: Config) -> dict[str, Any]:
    """The most samples that can be explained, each metric's scale, and whether the default methods must change."""
    _check_settings(config)
    data = _read(config)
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
    forward_methods = "gradients" in lacking and has_default_methods(config)
    for name, entry in (config.with_forward_methods() if forward_methods else config).methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            check_entry(entry, lacking)
        if plugins.spelled(entry.plugin, plugins.GRADIENT_METHODS) in plugins.GRADIENT_METHODS:
            Method(name, entry, model, Context(features, config.seed)).prepare(model.place(rows))
    scales = {}
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            scales[name] = check_metric(name, metric, lacking)[2]
    downloads = isinstance(config.data, FashionData) and not config.data.path
    count = fashion.TEST_IMAGES if downloads else len(data.test)
    return {"count": count, "scales": scales, "forward_methods": forward_methods}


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


def _read(config: Config) -> Dataset:
    """The data as the run will have it. The bundled images stand in for those that are yet to be downloaded."""
    with blame("model"):
        fields = preprocessing(config.model, config.data.kind)
    section = config.data.model_dump() | {"path": config.data.path or str(WORKFLOW / "resources" / "fashion_mnist")}
    arrays = data_step.arrays(section, config.test_share, config.seed, [])
    if not arrays["test"].any():
        raise InputError(f"{config.data.path}: its split holds no sample out")
    root = str(root_of(config.data)) if isinstance(config.data, ImageData) else ""
    return Dataset(arrays, root, View(**fields) if fields else None)


def _model(config: Config, data: Dataset, rows: torch.Tensor) -> Predictor:
    """The model as far as it exists before the run: untrained, and without weights that are yet to be fetched."""
    if isinstance(config.model, SklearnModel):
        require_examples(data)
        reading, outputs = Reading(config.task, foreign=True), max(1, len(data.classes))
        return Predictor(torch.nn.Module(), None, Findings("estimator", reading, outputs, FOREIGN, False))
    with global_seed(config.seed):
        network = starting_network(config.model, data, config.task, [])
    return checked_predictor(network, config.model, config.task, rows)


if __name__ == "__main__":
    try:
        answer = check(Config.model_validate_json(sys.stdin.read()))
    except InputError as error:
        sys.exit(str(error))
    Path(sys.argv[1]).write_text(json.dumps(answer), encoding="utf-8")
