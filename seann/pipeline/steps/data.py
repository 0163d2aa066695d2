"""The data stage."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seann import store
from seann.pipeline.steps.settings import DataSettings
from seann.reading.survey import Survey


def download(files: list[str], settings: DataSettings) -> None:
    for path in files:
        with store.atomic(path) as partial:
            partial.write_bytes(settings.reader.download(Path(path).name))


def prepare(dataset: str, downloads: list[str], settings: DataSettings) -> None:
    if settings.checked and Path(settings.checked).is_file():
        with suppress(store.Damaged):
            checked = store.Artifact(settings.checked)
            store.write(dataset, ((name, checked[name]) for name in checked if name != "format_version"))
            Path(settings.checked).unlink()
            return
    store.write(dataset, arrays(settings, downloads))


def arrays(settings: DataSettings, downloads: Sequence[str] = ()) -> dict[str, Any]:
    survey = Survey()
    found = settings.reader.read(settings.test_share, settings.seed, survey, downloads)
    return found | {"read": json.dumps(survey.of(found))}
