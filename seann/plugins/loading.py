"""Load a class or a function that a config names, and check the params that it is given."""

import importlib
import importlib.util
import inspect
import sys
import zlib
from annotationlib import Format
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from seann.basics.errors import InputError
from seann.basics.spelling import hint

_folders: list[str] = []  # that we have put on `sys.path`, the latest first


def load(spec: str) -> Any:
    """The object that `file.py:name` or `module:name` names."""
    source, _, name = spec.rpartition(":")
    if not source:
        raise InputError(f"write {spec!r} as file.py:name or module:name")
    module = _import(source)
    if not hasattr(module, name):
        raise InputError(f"{source} has no {name!r}")
    return getattr(module, name)


def _import(source: str) -> ModuleType:
    is_file = source.lower().endswith(".py")
    path = Path(source).resolve()
    folder = str(path.parent if is_file else Path.cwd())
    if not source.startswith("seann."):
        _offer_neighbours(folder)
    if not is_file:
        return importlib.import_module(source)
    if not path.is_file():
        raise InputError(f"no such file: {source}")
    text = path.read_bytes()
    name = f"seann_plugin_{zlib.crc32(bytes(path) + text):x}"
    if name not in sys.modules:
        # Compiled from the text: cached bytecode misses an edit that keeps the size and the second.
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(text, path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _offer_neighbours(folder: str) -> None:
    """Let a plugin import the modules beside it, also where another plugin's folder has some of the same name."""
    if folder in sys.path and folder not in _folders:
        return
    others = [other for other in _folders if other != folder]
    _folders[:] = [folder, *others]
    sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders
    for name, module in list(sys.modules.items()) if others else ():
        top, file = name.partition(".")[0], str(getattr(module, "__dict__", {}).get("__file__"))
        is_anothers = any(file.startswith((f"{other}/{top}.py", f"{other}/{top}/")) for other in others)
        if is_anothers and (Path(folder, f"{top}.py").is_file() or Path(folder, top).is_dir()):
            del sys.modules[name]


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """A user's annotation may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def bind(function: Callable[..., Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Check that `function` takes `params`, and convert the values of built-ins to their annotated types."""
    parameters = parameters_of(function)
    named = {k: p for k, p in parameters.items() if k != "self" and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    bound = dict(params)
    for key, value in params.items():
        if key not in named and not takes_any:
            raise InputError(f"unknown parameter {key!r}; {hint(key, named)}")
        if key in named and function.__module__.startswith("seann."):
            try:
                bound[key] = TypeAdapter(named[key].annotation).validate_python(value)
            except ValidationError as error:
                raise InputError(f"{key}={value!r}: {error.errors()[0]['msg']}") from None
    return bound
