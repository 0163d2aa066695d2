"""A table for the pipeline."""

from typing import Any

import numpy as np

from seann.basics.errors import blame
from seann.config.sections import FeatureSettings
from seann.modalities.reader import Arrays, Dataset, Digests, Preprocessing, Reader
from seann.modalities.table import TableData
from seann.reading.survey import Survey


class TableReader(Reader):
    def __init__(self, data: TableData) -> None:
        self.data = data

    def sources(self, digests: Digests) -> Any:
        with blame("data.path"):
            return digests.file(self.data.path)

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        from seann.modalities.table import encoding  # planning does without pandas

        return encoding.prepare(self.data, seed, survey)

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _Rows(arrays, self, preprocessing)


class _Rows(Dataset):
    def raw(self, indices: np.ndarray) -> np.ndarray:
        return self.arrays["inputs"][indices]

    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        training, names = self.raw(self.train), self.arrays["names"]
        limits = np.stack([training.min(0), training.max(0)])
        return {"grid": [len(names)], "owner": self.arrays["columns"], "names": names, "limits": limits}


reader_of = TableReader
