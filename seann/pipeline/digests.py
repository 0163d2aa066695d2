"""Digests of settings, files and code. An artifact's path holds the digest of all that it was made from."""

import ast
import hashlib
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from seann.basics.processes import ask
from seann.config.files import PACKAGE

_WITHOUT_EFFECT = {"seann", "pydantic", "tqdm", "yaml"}  # on any result. Our own code counts module by module


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


class Digests:
    """Of files, by content. They are remembered in `cache`, but only while a file is untouched.

    A job on a cluster plans again, but `is_job` keeps it from repeating what is slow and has just been done.
    """

    def __init__(self, cache: Path, is_job: bool = False) -> None:
        self.is_job = is_job
        self.known: dict[str, Any] = {}
        self.used: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            self.known = json.loads(cache.read_text(encoding="utf-8"))

    def output_of(self, module: str, request: str) -> str:
        """A digest that a module of ours works out, where no file's date shows whether it has changed."""
        key = f"{module} {request}"
        self.used[key] = self.known[key] if self.is_job and key in self.known else ask(module, request)
        return self.used[key]

    def _remembered(self, path: Path, compute: Callable[[Path], Any]) -> Any:
        stat = path.stat()
        # ctime also changes when a file is replaced by one with an older mtime.
        key = f"{compute.__name__} {path} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        if key not in self.known:
            self.known[key] = compute(path)
        if time.time() - stat.st_ctime > 2:  # a coarse clock may not show another edit within the same tick
            self.used[key] = self.known[key]
        return self.known[key]

    def file(self, path: str | Path) -> str:
        return self._remembered(Path(path), _content)

    def code(self, source: str) -> list[str]:
        """The digests of `file.py` or `module`, and of all the code beside it that it imports, however indirectly.

        Comments, docstrings and layout don't count. An installed library that it imports counts by its version.
        """
        if source.lower().endswith(".py"):
            start, root = [Path(source).resolve()], Path(source).resolve().parent
        else:
            roots = [PACKAGE.parent] if source.startswith("seann.") else [*map(Path, sys.path), Path.cwd()]
            root = next((r for r in roots if any(_module_files(r, source))), Path.cwd()).resolve()
            start = list(_module_files(root, source))
        installed = root.name in ("site-packages", "dist-packages")
        seen: dict[Path, str] = {}
        libraries: set[str] = set()
        while start:
            path = start.pop()
            if path in seen or not path.is_file():
                continue
            seen[path], imports = self._remembered(path, _syntax)
            for level, name in imports:
                top = name.partition(".")[0]
                libraries |= set() if level else {top}
                if level:
                    start += _module_files(path.parents[level - 1], name)
                elif top == "seann":
                    start += _module_files(PACKAGE.parent, name)
                elif not (installed or PACKAGE in path.parents) or top == source.partition(".")[0]:
                    start += _module_files(root, name)
        return sorted(seen.values()) + [self.versions[name] for name in sorted(libraries & self.versions.keys())]

    @cached_property
    def versions(self) -> dict[str, str]:
        """Each installed library's, by the name that it is imported under. An install changes its folder's date."""
        folders = [Path(folder) for folder in reversed(sys.path) if any(Path(folder or ".").glob("*.dist-info"))]
        found = {name: text for folder in folders for name, text in self._remembered(folder, _versions).items()}
        return {name: text for name, text in found.items() if name not in _WITHOUT_EFFECT}

    def named_files(self, params: Any) -> Any:
        """`params`, with the digest beside each text that names a file."""
        if isinstance(params, dict):
            return {key: self.named_files(value) for key, value in params.items()}
        if isinstance(params, list):
            return [self.named_files(value) for value in params]
        with suppress(OSError, ValueError):
            if isinstance(params, str) and Path(params).is_file():
                return [params, self.file(params)]
        return params


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _versions(folder: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    for library in sorted(distributions(path=[str(folder)]), key=lambda library: library.name or ""):
        files = (line.partition(",")[0] for line in (library.read_text("RECORD") or "").splitlines())
        names = {re.split(r"[/.]", file)[0] for file in files if file.endswith(".py")} or {library.name}
        release = str(library.version).partition("+")[0]  # the builds for a CPU and a GPU differ only in rounding
        found |= {name: f"{name} {release}" for name in names}
    return found


def _syntax(path: Path) -> tuple[str, list[tuple[int, str]]]:
    tree = ast.parse(path.read_bytes(), path)
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names]
        elif isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest(ast.unparse(tree)), imports


def _module_files(root: Path, name: str) -> Iterator[Path]:
    """The files that importing the dotted `name` from `root` runs."""
    for part in name.split("."):
        root = root / part
        yield from (path for path in (root.with_suffix(".py"), root / "__init__.py") if path.is_file())
