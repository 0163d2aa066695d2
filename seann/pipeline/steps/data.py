"""The data stage."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from seann import store
from seann.basics.errors import InputError
from seann.pipeline.digests import Digests, digest
from seann.pipeline.steps.settings import DataSettings
from seann.reading.survey import Survey


def download(folder: str, settings: DataSettings) -> None:
    Path(folder).parent.mkdir(parents=True, exist_ok=True)
    partial = Path(mkdtemp(prefix=".partial.", dir=Path(folder).parent))
    try:
        (partial / "data").mkdir()
        settings.reader.download(partial / "data").rename(folder)
    finally:
        shutil.rmtree(partial)


def prepare(dataset: str, downloads: list[str], checked: list[str], settings: DataSettings) -> None:
    """`checked` holds these very arrays, if the checks before the run have read them."""
    for path in checked:
        with suppress(store.Damaged, FileNotFoundError):
            kept = store.Artifact(path)
            store.write(dataset, ((name, kept[name]) for name in kept if name != "format_version"))
            return
    found = arrays(settings)
    if settings.planned and digest(settings.reader.sources(Digests())) != settings.planned:
        raise InputError("the data changed after this run was planned. Run the same command again")
    store.write(dataset, found)


def arrays(settings: DataSettings) -> dict[str, Any]:
    survey = Survey()
    found = settings.reader.read(settings.test_share, settings.seed, survey)
    return found | {"read": json.dumps(survey.of(found)), "is_split_by_seed": survey.is_split_by_seed}
