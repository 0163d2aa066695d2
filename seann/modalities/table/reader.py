"""A table for the pipeline."""

import json
from typing import Any

import numpy as np

from seann.basics.errors import InputError, blame
from seann.config.sections import FeatureSettings
from seann.modalities.reader import Arrays, Dataset, Digests, Preprocessing, Reader
from seann.modalities.table import TableData
from seann.reading.survey import Survey, some
lazy from seann.modalities.table import encoding
lazy from seann.modalities.table.codes import Codes
lazy from seann.modalities.table.for_model import require_read_as_trained
lazy from seann.models.wrapping import estimator_of


class TableReader(Reader):
    def __init__(self, data: TableData) -> None:
        self.data = data

    def sources(self, digests: Digests) -> Any:
        with blame("data.path"):
            return digests.file(self.data.path)

    def read(self, share: float, seed: int, survey: Survey) -> dict[str, Any]:
        return encoding.prepare(self.data, seed, survey)

    def preprocessing(self, model: Any, arrays: Arrays) -> Preprocessing:
        """A fitted model gets a DataFrame. Any other needs numbers, as they are or encoded."""
        if self.data.encode is not False:
            return None
        read = json.loads(str(arrays["read"]))
        unfit = [name for name, kind in read["columns"].items() if kind != "number" or read["missing"][name]]
        if unfit and model.kind != "fitted":
            raise InputError(
                f"it gets the columns as they are, and {some(unfit)} hold text or missing cells. Mend or delete those, "
                "or set `data.encode: true` if it was trained on our encoding"
            )
        return {"as_frame": model.kind == "fitted"}

    def as_inputs(self, raw: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        if preprocessing is None or preprocessing["as_frame"]:
            return raw
        return raw.astype(np.float32)

    def open(self, arrays: Arrays, preprocessing: Preprocessing) -> Dataset:
        return _Rows(arrays, self, preprocessing)


class _Rows(Dataset):
    def raw(self, indices: np.ndarray) -> np.ndarray:
        return self.arrays["inputs"][indices]

    def beside(self, indices: np.ndarray) -> dict[str, np.ndarray]:
        return {"cells": self.arrays.get("cells", self.arrays["inputs"])[indices]}

    def require_suits(self, fitted: Any) -> None:
        if self.preprocessing:
            frame = Codes.from_json(str(self.arrays["codes"])).frame(self.arrays["inputs"])
            require_read_as_trained(estimator_of(fitted), frame, json.loads(str(self.arrays["read"])))

    def layout(self, settings: FeatureSettings) -> dict[str, Any]:
        training, names = self.raw(self.train), self.arrays["names"]
        return {
            "grid": [len(names)],
            "owner": self.arrays["columns"],
            "names": names,
            "limits": np.stack([training.min(0), training.max(0)]),
            "background": self.inputs(self.arrays["background"]),
            "codes": self.arrays["codes"],
            "as_frame": bool(self.preprocessing and self.preprocessing["as_frame"]),
        }


reader_of = TableReader
