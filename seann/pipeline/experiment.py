"""From what the user wrote to a complete, valid config."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from seann.basics.errors import InputError, blame
from seann.config.files import WORKFLOW, shipped
from seann.config.limits import MOST_VALUES
from seann.config.schema import lower_keys, validate
from seann.config.sections import CustomModel, FittedModel
from seann.modalities import modality_of
from seann.modalities.modality import Modality
from seann.pipeline.config import NAME, Config
from seann.pipeline.digests import digest


def as_written(given: Mapping[str, Any], files: Iterable[str | Path], arguments: Iterable[str] = ()) -> Any:
    """`given`, which Snakemake has read from `files` and from `--config`, with the types that the user wrote."""
    for path in (path for path in files if Path(path).suffix != ".json"):
        with blame(str(path)):
            text = Path(path).read_text(encoding="utf-8-sig")
            _refuse_surprises(yaml.compose(text), count())
            given = _retyped(given, yaml.load(text, _Loader))
    for key, _, text in (argument.partition("=") for argument in arguments):
        with suppress(yaml.YAMLError):  # then Snakemake has taken it as text
            given = _retyped(given, {key: yaml.load(text, _Loader)})
    return given


def complete(user: Mapping[str, Any]) -> Config:
    """Each of the user's top-level keys replaces that of the default experiment or, for other data, of its modality."""
    defaults = yaml.safe_load((WORKFLOW / "config.yaml").read_text(encoding="utf-8-sig"))
    if (modality := _modality(defaults | user)) is not _modality(defaults):
        defaults |= modality.defaults
    config = validate(Config, defaults | user)
    if config.data.path:
        config.data.path = shipped(str(Path(config.data.path).expanduser()))
        if getattr(config.data, "download", False) and not Path(config.data.path).exists():
            config.data.path = None
    if isinstance(config.model, FittedModel) and config.model.path:
        config.model.path = str(Path(config.model.path).expanduser())
        if not Path(config.model.path).is_file():
            raise InputError(f"model.path: no such file: {config.model.path}")
    if isinstance(config.model, (CustomModel, FittedModel)) and config.model.factory:
        config.model.factory = _shipped_code(config.model.factory)
    for entry in (*config.methods.values(), *config.metrics.values()):
        entry.plugin = entry.plugin and _shipped_code(entry.plugin)
    if getattr(config.model, "weights", None):
        config.model.weights = str(Path(config.model.weights).expanduser())
        if not Path(config.model.weights).is_file():
            raise InputError(f"model.weights: no such file: {config.model.weights}")
    return config


def _shipped_code(spec: str) -> str:
    source, colon, name = spec.rpartition(":")
    return (source and shipped(source)) + colon + name


def read_file(path: str | Path) -> Mapping[str, Any]:
    """A config file, read as Snakemake reads it."""
    with blame(str(path)):
        text = Path(path).read_text(encoding="utf-8-sig")
        if Path(path).suffix != ".json":
            _refuse_surprises(yaml.compose(text), count())
        given = json.loads(text) if Path(path).suffix == ".json" else yaml.safe_load(text) or {}
        if not isinstance(given, Mapping):
            raise InputError("a config is a YAML file of keys and their values")
    return given


def name_after(files: Iterable[str | Path]) -> str:
    """For a config without a name. Different files get different names, so that none replaces another's results."""
    paths = [Path(os.path.relpath(path)) for path in files]
    if paths in ([], [Path("config.yaml")]):
        return "default"
    stem = paths[-1].stem
    if paths == [Path(f"{stem}.yaml")] and re.fullmatch(NAME, stem) and stem not in ("default", "published"):
        return stem
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', stem)}-{digest(paths)[:6]}"


def _modality(config: Mapping[str, Any]) -> Modality:
    data = config.get("data")
    with blame("data"):
        return modality_of(str(lower_keys(data).get("kind")).lower() if isinstance(data, Mapping) else "")


class _Loader(yaml.SafeLoader):
    """Takes an unquoted 1e-3 for the number that it is."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def _retyped(given: Any, written: Any, in_params: bool = False) -> Any:
    """Snakemake hands on 1e-3, and every value nested in `--config`, as text. Only what was quoted stays text.

    Other keys have types of their own, so this is for `params` alone. A layer's name, such as 1.10, is always text.
    """
    if isinstance(given, Mapping) and isinstance(written, Mapping):
        return {
            key: _retyped(value, written[key], in_params or str(key).lower() == "params")
            if key in written and key != "layer"
            else value
            for key, value in given.items()
        }
    if isinstance(given, list) and isinstance(written, list) and len(given) == len(written):
        return [_retyped(*pair, in_params) for pair in zip(given, written, strict=True)]
    if in_params and isinstance(given, str) and isinstance(written, (int, float, type(None))):
        with suppress(yaml.YAMLError):
            return written if yaml.load(given, _Loader) == written else given  # else a later source has replaced it
    return given


def _refuse_surprises(node: yaml.Node | None, seen_values: Iterator[int], depth: int = 0) -> None:
    """Without a word, YAML readers keep the last of two equal keys, take 017 for 15, and follow aliases without end."""
    if next(seen_values) > MOST_VALUES or depth > 50:
        raise InputError(f"with its aliases written out, it is past the limit of {MOST_VALUES:,} values or 50 levels")
    if isinstance(node, yaml.ScalarNode) and node.tag.endswith(":int") and re.fullmatch(r"0\d+|.*:.*", node.value):
        raise InputError(f"line {node.start_mark.line + 1}: YAML misreads {node.value}; put it in quotes")
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_surprises(item, seen_values, depth + 1)
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"line {key.start_mark.line + 1}: a key must be a word")
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1} gives the key {key.value!r} a second time")
            seen.add(str(key.value))
            _refuse_surprises(value, seen_values, depth + 1)
