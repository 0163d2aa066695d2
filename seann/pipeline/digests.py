"""Digests of settings, files and code. An artifact's path holds the digest of all that it was made from."""

import ast
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
lazy from importlib.metadata import distributions

import seann
from seann.basics.processes import ask
from seann.config.files import PACKAGE
from seann.plugins.catalogue import BUILT_IN

_WITHOUT_EFFECT = {"seann", "pydantic", "tqdm", "yaml"}  # on any result. Our own code counts module by module
# Lists of names and bounds. What an entry takes from them is in its own digest.
_REGISTERS = {(PACKAGE / name).resolve() for name in ("plugins/catalogue.py", "plugins/scales.py", "config/limits.py")}
Import = tuple[int, str]  # the count of leading dots, and the dotted name


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def stamp(path: str | Path) -> str | None:
    """Changes whenever the file does: ctime also shows a replacement by a file with an older date."""
    with suppress(OSError):
        stat = Path(path).stat()
        return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return None


class Code(NamedTuple):
    digest: str
    files: list[str]


class Digests:
    """Of files, by content. They are remembered in `cache`, but only while a file is untouched."""

    def __init__(self, cache: Path | None = None) -> None:
        self.known: dict[str, Any] = {}
        self.worth_keeping: dict[str, Any] = {}
        self.files: dict[str, tuple[str | None, str]] = {}  # each that was asked for: its stamp and its digest
        self._code: dict[str, Code] = {}
        with suppress(OSError, ValueError):
            self.known = json.loads(cache.read_text(encoding="utf-8")) if cache else {}

    def output_of(self, module: str, request: str) -> str:
        """A digest that a module of ours works out, where no file's date shows whether it has changed."""
        key = f"{module} {request}"
        if key not in self.known:
            self.known[key] = ask(module, request)
        return self.known[key]

    def _remembered(self, path: Path, compute: Callable[[Path], Any]) -> tuple[str | None, Any]:
        """Also the stamp under which it holds, if any."""
        is_settled = time.time() - path.stat().st_ctime > 2  # a coarse clock may not show two edits within a tick
        own = stamp(path)
        key = f"{compute.__name__} {path} {own}"
        if key not in self.known:
            self.known[key] = compute(path)
        if is_settled:
            self.worth_keeping[key] = self.known[key]
        return own if is_settled else None, self.known[key]

    def file(self, path: str | Path) -> str:
        """In Python, comments, docstrings and layout don't count."""
        real = os.path.realpath(path)
        if real not in self.files:
            is_python = real.lower().endswith(".py")
            own, found = self._remembered(Path(real if is_python else path), _parsed if is_python else _content)
            self.files[real] = own, found[0] if is_python else found
        return self.files[real][1]

    def imports(self, path: Path) -> list[Import]:
        return self._remembered(path, _parsed)[1][1]

    def code(self, source: str) -> Code:
        """Of `file.py` or `module`, and of all the code beside it that it imports, however indirectly.

        An installed library that it imports counts by its version.
        """
        if source not in self._code:
            files, libraries = self._reached_from(source)
            versions = [self.versions[name] for name in sorted(libraries & self.versions.keys())]
            paths = sorted(map(str, files - _REGISTERS))
            self._code[source] = Code(digest(sorted(map(self.file, paths)), versions), paths)
        return self._code[source]

    def _reached_from(self, source: str) -> tuple[set[Path], set[str]]:
        if source.lower().endswith(".py"):
            waiting, root = [Path(source).resolve()], Path(source).resolve().parent
        else:
            roots = [_HOME] if source.startswith("seann.") else [*map(Path, sys.path), Path.cwd()]
            root = next((r for r in roots if any(_module_files(r, source))), Path.cwd()).resolve()
            waiting = list(_module_files(root, source))
        is_installed = root.name in ("site-packages", "dist-packages")
        files: set[Path] = set()
        libraries: set[str] = set()
        while waiting:
            path = waiting.pop()
            if path in files or not path.is_file():
                continue
            files.add(path)
            is_ours = _HOME / "seann" in path.parents
            for level, name in self.imports(path):
                top = name.partition(".")[0]
                libraries |= set() if level else {top}
                if level:
                    waiting += _module_files(path.parents[level - 1], name)
                elif top == "seann":
                    waiting += _module_files(_HOME, name)
                elif not (is_installed or is_ours) or top == source.partition(".")[0]:
                    waiting += _module_files(root, name)
        return files, libraries

    @cached_property
    def package(self) -> str:
        """Of all our own code, and of the libraries that it imports."""
        paths = [path for path in sorted(PACKAGE.rglob("*.py")) if PACKAGE / "workflow" not in path.parents]
        libraries = {name.partition(".")[0] for path in paths for _, name in self.imports(path.resolve())}
        return digest(list(map(self.file, paths)), [self.versions.get(name) for name in sorted(libraries)])

    @cached_property
    def versions(self) -> dict[str, str]:
        """Each installed library's, by the name that it is imported under. An install changes its folder's date."""
        folders = [Path(folder) for folder in reversed(sys.path) if any(Path(folder or ".").glob("*.dist-info"))]
        found = {name: text for folder in folders for name, text in self._remembered(folder, _versions)[1].items()}
        return {name: text for name, text in found.items() if name not in _WITHOUT_EFFECT}

    def state_of(self, path: str) -> str | None:
        """Of something that a user's code has read: a module, another file, or a folder's list of names."""
        with suppress(OSError, SyntaxError, ValueError):
            if Path(path).is_dir():
                return digest(sorted(inner.name for inner in Path(path).iterdir()))
            if Path(path).is_file():
                return self.code(path).digest if path.lower().endswith(".py") else self.file(path)
        return None

    def named_files(self, params: Any) -> Code:
        """Of the files that texts in `params` name, and of all in a folder that one names."""
        found: list[Any] = []
        files = []
        for text in _texts(params):
            with suppress(OSError, ValueError):
                if Path(text).is_file():
                    found.append(self.file(text))
                    files.append(os.path.realpath(text))
                elif Path(text).is_dir() and not Path("results").resolve().is_relative_to(Path(text).resolve()):
                    inside = (path for path in Path(text).rglob("*") if "__pycache__" not in path.parts)
                    found.append({str(path): self._remembered(path, _content)[1] for path in inside if path.is_file()})
        return Code(digest(found), files)


_HOME = PACKAGE.resolve().parent


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for inner in [value[key] for key in sorted(value, key=str)] if isinstance(value, dict) else value:
            yield from _texts(inner)


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _versions(folder: Path) -> dict[str, str]:
    found: dict[str, str] = {}
    for library in distributions(path=[str(folder)]):
        files = (line.partition(",")[0] for line in (library.read_text("RECORD") or "").splitlines())
        metadata = library.metadata
        names = {re.split(r"[/.]", file, maxsplit=1)[0] for file in files if file.endswith(".py")} or {metadata["Name"]}
        release = str(metadata["Version"]).partition("+")[0]  # the builds for a CPU and a GPU differ only in rounding
        found |= {name: max(f"{name} {release}", found.get(name, "")) for name in names}
    return found


def _parsed(path: Path) -> tuple[str, list[Import]]:
    tree = ast.parse(path.read_bytes(), path)
    imports: list[Import] = []
    words = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names]
            words |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute):
            words.add(node.attr)
        elif isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef)) and ast.get_docstring(node) is not None:
            del node.body[0]
    if _HOME / "seann" not in path.parents and any(name.partition(".")[0] == "seann" for _, name in imports):
        imports += [(0, module) for module in _behind_public_names(words)]
    return digest(ast.unparse(tree)), imports


def _behind_public_names(words: set[str]) -> list[str]:
    """`seann.ensemble` and its like load on first use, and the API loads the built-ins by name."""
    modules = [f"seann.{home}" for name, home in seann.HOMES.items() if name in words or "*" in words]
    if any(module.startswith("seann.api.") for module in modules):
        modules += [spec.partition(":")[0] for section in BUILT_IN.values() for spec in section.values()]
    return modules


def _module_files(root: Path, name: str) -> Iterator[Path]:
    """The files that importing the dotted `name` from `root` runs."""
    for part in name.split("."):
        root = root / part
        yield from (path for path in (root.with_suffix(".py"), root / "__init__.py") if path.is_file())
