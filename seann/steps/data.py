"""The data stage."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from seann import store
from seann.config import ImageData, TableData
from seann.data import fashion
from seann.data.survey import Survey


def download(files: list[str]) -> None:
    for path in files:
        with store.atomic(path) as partial:
            partial.write_bytes(fashion.download(Path(path).stem))


def prepare(
    dataset: str, downloads: list[str], data: dict[str, Any], share: float, seed: int, checked: str | None = None
) -> None:
    """`checked` is where the checks before the run have left these very arrays, if they have."""
    if checked and Path(checked).is_file():
        with suppress(store.Damaged):
            store.write(
                dataset, {name: array for name, array in store.Artifact(checked).items() if name != "format_version"}
            )
            Path(checked).unlink()
            return
    store.write(dataset, arrays(data, share, seed, downloads))


def arrays(data: dict[str, Any], share: float, seed: int, downloads: list[str]) -> dict[str, Any]:
    survey = Survey()
    if data["kind"] == "fashion_mnist":
        found = fashion.prepare(data["path"] or str(Path(downloads[0]).parent))
    elif data["kind"] == "table":
        from seann.data import table

        found = table.prepare(TableData(**data), seed, survey)
    else:
        from seann.data import images

        found = images.prepare(ImageData(**data), share, seed, survey)
    return found | {"read": json.dumps(survey.of(found))}
