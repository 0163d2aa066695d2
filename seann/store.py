"""Artifacts on disk: written atomically, checksummed, versioned, and free of pickles."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seann.basics.errors import InputError, blame

FORMAT = 1
PathLike = str | Path
_BROKEN = (zipfile.BadZipFile, ValueError, EOFError, KeyError, OSError, NotImplementedError)


class Damaged(InputError):
    def __init__(self, path: PathLike, cause: object) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        return "{} is damaged ({}). Delete it and run the same command again to rebuild it.".format(*self.args)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yields a file to write, which becomes `path` only once it is whole and on the disk."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    for leftover in path.parent.glob(f".*.partial.{path.name}"):  # of a job that was killed
        leftover.unlink(missing_ok=True)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write(path: PathLike, arrays: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> None:
    """Write an npz file. Given an iterator, it holds one array in memory at a time."""
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for pairs in ([("format_version", FORMAT)], arrays.items() if isinstance(arrays, Mapping) else arrays):
            for name, array in pairs:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def write_bundle(path: PathLike, files: Mapping[str, bytes]) -> None:
    """Finished files by name, as one zip file. Unlike the copies that a user opens, it has checksums."""
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def read_bundle(path: PathLike, *names: str) -> dict[str, bytes]:
    """The files of these names, or else all."""
    with Path(path).open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            return {name: archive.read(name) for name in names or archive.namelist()}
        except _BROKEN as error:
            raise Damaged(path, type(error).__name__) from error


class Artifact(Mapping[str, Any]):
    """An npz file whose arrays are read, and checked against their CRCs, when they are asked for."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        with self._open() as arrays:
            self.names, version = list(arrays), int(arrays["format_version"])
        if version > FORMAT:
            raise InputError(f"{path} has format {version}, from a newer seann; this one reads up to {FORMAT}")

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with Path(self.path).open("rb") as file:
            try:
                yield np.load(file, allow_pickle=False)
            except _BROKEN as error:
                raise Damaged(self.path, type(error).__name__) from error

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise Damaged(self.path, f"it lacks {name}")
        with self._open() as arrays:
            return arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def gather(paths: Iterable[PathLike], name: str) -> np.ndarray:
    """One array of every shard, end to end."""
    arrays = [Artifact(path)[name] for path in paths]
    return np.concatenate([array for array in arrays if len(array)] or arrays)


def magnitudes(path: PathLike) -> np.ndarray:
    """A shard's heatmaps (N, n). They are stored only where they differ from the absolute values of its maps."""
    maps = Artifact(path)
    return maps["magnitudes"] if "magnitudes" in maps else np.abs(maps["values"])


def failures(paths: Iterable[PathLike]) -> np.ndarray:
    """Which samples of a method's shards the model failed on. Their stored maps are zero."""
    shards = map(Artifact, paths)
    return np.concatenate([s["failed"] if "failed" in s else np.zeros(len(s["values"]), bool) for s in shards])


def rows_in_use(samples: Iterable[PathLike], dropped: Sequence[int]) -> np.ndarray:
    """Booleans over all rows. A shard that an earlier run has cut may hold samples that this one has `dropped`."""
    return ~np.isin(gather(samples, "keys"), dropped) if dropped else np.ones(len(gather(samples, "ids")), bool)


def load_maps(
    results: PathLike, method: str, image_size: bool = True, experiment: str | None = None, seed: int | None = None
) -> dict[str, np.ndarray]:
    """A method's maps from the last finished run in `results`, by sample id.

    A map over cells has the size of the model's input, or with `image_size=False` that of the grid.
    In a study, `experiment` and `seed` choose the run.
    """
    run = _run_in(results, experiment, seed)
    if method not in run["artifacts"]["maps"]:
        raise InputError(f"{results} has no method {method!r}; it has {', '.join(run['artifacts']['maps'])}")
    samples, maps = (
        [Path(results, p) for p in paths] for paths in (run["artifacts"]["samples"], run["artifacts"]["maps"][method])
    )
    in_use = rows_in_use(samples, run["artifacts"].get("dropped", []))
    first, values = Artifact(samples[0]), gather(maps, "values")[in_use]
    if image_size and "owner" in first and "names" not in first:  # features with names are given as they are
        values = (values / first["sizes"].astype(values.dtype) if "sizes" in first else values)[:, first["owner"]]
    else:
        values = values.reshape(-1, *first["grid"])
    counts = gather(samples, "counts")[in_use] if "counts" in first else [None] * len(values)  # of a text's features
    found = zip(gather(samples, "ids")[in_use].tolist(), values, counts, strict=True)
    return {sample: own[:count] for sample, own, count in found if sample not in run.get("failed", {})}


def _run_in(results: PathLike, experiment: str | None, seed: int | None) -> dict[str, Any]:
    with blame(str(Path(results, "run.json"))):
        record = json.loads(Path(results, "run.json").read_text(encoding="utf-8"))
    runs = {(run.get("experiment"), run["config"]["seed"]): run for run in record.get("runs", [record])}
    fitting = [run for (name, own), run in runs.items() if experiment in (None, name) and seed in (None, own)]
    if len(fitting) != 1:
        raise InputError(f"choose one run of {results} by `experiment` and `seed`; it has {', '.join(map(str, runs))}")
    return fitting[0]
