"""Check an experiment's plugins, model and data before any job starts. `seann.gate` runs this."""

import json
import math
import sys
from pathlib import Path
from typing import Any

from seann import plugins
from seann.config import Config, CustomModel, FashionData, SklearnModel, TableData, section_of
from seann.data import fashion
from seann.data.listings import listing
from seann.errors import InputError, blame
from seann.explainers.methods import check_entry
from seann.metrics.scoring import check_metric
from seann.models import architectures, estimators
from seann.models.plugin import abilities
from seann.models.preprocessing import preprocessing


def check(config: Config) -> dict[str, Any]:
    """The most samples that can be explained, and each metric's direction."""
    count, labelled, masks = _survey(config)
    for key, uses in (
        ("select", config.select != "all"),
        ("target", config.target == "true"),
        ("model.train", config.model.train != "none"),
    ):
        if uses and not labelled:
            raise InputError(f"{key}: this needs labels, and {config.data.path} has none")
    torch_model = config.model.kind != "sklearn"
    available = abilities(images=config.data.kind != "table", task=config.task, torch_model=torch_model, masks=masks)
    for name, entry in config.methods.items():
        with blame(f"{section_of(entry)}.{name}"):
            check_entry(entry, available)
    directions = {}
    for name, metric in config.metrics.items():
        with blame(f"metrics.{name}"):
            directions[name] = check_metric(name, metric, available)[0].direction
    with blame("model"):
        _check_model(config)
    with blame("figures.colormap"):
        from matplotlib import colormaps

        if config.figures.colormap not in colormaps:
            raise InputError(f"matplotlib has none of this name; {plugins.hint(config.figures.colormap, colormaps)}")
    return {"count": count, "directions": directions}


def _survey(config: Config) -> tuple[int, bool, bool]:
    """A bound on the held-out samples, and whether there are labels and masks."""
    data = config.data
    if isinstance(data, FashionData):
        return (len(fashion.read_idx(fashion.files(data.path)[-1])) if data.path else fashion.TEST_IMAGES, True, False)
    if isinstance(data, TableData):
        from seann.data import table

        return int(table.prepare(data, config.seed)["test"].sum()), True, False
    items = listing(data)
    if items[0].test is None:
        count = min(len(items), math.ceil(config.test_share * len(items)) + len({item.label for item in items}))
    else:
        count = sum(bool(item.test) for item in items)
    if count == 0:
        raise InputError(f"{data.path}: its split holds no sample out")
    return count, items[0].label is not None, any(item.mask or item.box for item in items)


def _check_model(config: Config) -> None:
    model = config.model
    preprocessing(model, config.data.kind)
    if isinstance(model, SklearnModel):
        estimators.build_estimator(model, config.task, config.seed)
    elif isinstance(model, CustomModel):
        plugins.bind(plugins.load(model.factory), model.params)
    elif model.kind in ("mlp", "fashion_cnn"):
        plugins.bind(getattr(architectures, model.kind), model.params)


if __name__ == "__main__":
    try:
        answer = check(Config.model_validate_json(sys.stdin.read()))
    except InputError as error:
        sys.exit(str(error))
    Path(sys.argv[1]).write_text(json.dumps(answer), encoding="utf-8")
