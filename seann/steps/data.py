"""The data stage."""

from pathlib import Path
from typing import Any

from seann import store
from seann.config import ImageData, TableData
from seann.data import fashion


def download(files: list[str]) -> None:
    for path in files:
        with store.atomic(path) as partial:
            partial.write_bytes(fashion.download(Path(path).stem))


def prepare(dataset: str, downloads: list[str], data: dict[str, Any], share: float, seed: int) -> None:
    store.write(dataset, arrays(data, share, seed, downloads))


def arrays(data: dict[str, Any], share: float, seed: int, downloads: list[str]) -> dict[str, Any]:
    if data["kind"] == "fashion_mnist":
        return fashion.prepare(data["path"] or str(Path(downloads[0]).parent))
    if data["kind"] == "table":
        from seann.data import table

        return table.prepare(TableData(**data), seed)
    from seann.data import images

    return images.prepare(ImageData(**data), share, seed)
