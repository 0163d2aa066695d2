"""Find the artifacts that no current result uses."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seann.basics.errors import InputError, blame
from seann.pipeline.jobs import CACHE
from seann.pipeline.publishing import is_published

_DIGEST, _SHARD = r"[0-9a-f]{12}", r"\d+-\d+(-[0-9a-f]{8})?"
_STAGES = "samples|heatmaps|ensembles|bitvectors|dsfs|attributions|metrics"
# Only what a job writes. Whatever else a user keeps among the results stays.
_OURS = re.compile(
    rf"(logs/)?(({_STAGES})/\w+(-{_DIGEST})+/{_SHARD}|(data|weights|audits|bundles/\w+)/{_DIGEST})\.(npz|safetensors|zip|log)"
    rf"|classifier/{_DIGEST}/(model\.safetensors|predictions\.npz|checksum\.txt)|logs/classifier/{_DIGEST}\.log"
    r"|downloads/(fashion_mnist|cub|tiny_imagenet|[\w-]+-ubyte\.gz)|receipts/\w+\.txt"
    r"|(.*/)?\.(\d+\.)?partial\..*"
)


def refuse_while_running() -> None:
    if any(Path(".snakemake", "locks").glob("*")):
        raise InputError("a run is going on in this folder. If it was killed, run it once with --unlock")


def unused(results: Path) -> list[Path] | None:
    """None where the folder doesn't say what it uses. In use is what the last finished run and the last begun need."""
    used: set[str] = set()
    if (planned := results / "planned.json").is_file():
        with blame(str(planned)):
            used.update(json.loads(planned.read_text(encoding="utf-8")))
    if (record := results / "run.json").is_file():
        with blame(f"{record} (run its config again to restore it)"):
            listed = json.loads(record.read_text(encoding="utf-8")).get("uses")
        if listed is None:
            return None
        used.update(listed)
    elif not used:
        return None
    found = [path for path in _ours(results, results) if path.relative_to(results).as_posix() not in used]
    return [path for path in found if path.suffix != ".zip" or not is_published([path], results)]


def _ours(folder: Path, results: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _OURS.fullmatch(path.relative_to(results).as_posix()):
            yield path
        elif path.is_dir() and not path.is_symlink() and path.parent != results / "downloads":
            yield from _ours(path, results)


def leftovers_of_planning() -> list[Path]:
    return sorted(path for pattern in ("*/plan-*.json", "*/data-*.npz") for path in CACHE.glob(pattern))


def size_of(path: Path) -> int:
    return sum(own.lstat().st_size for own in (path, *path.rglob("*")) if not own.is_dir())


def delete(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # unless it holds more
            path.parent.rmdir()
