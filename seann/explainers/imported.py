"""Maps that another tool made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from torch import Tensor

from seann.basics.errors import InputError, blame
from seann.explainers.base import GeneralExplainer


class Imported(GeneralExplainer):
    """Reads an npz or safetensors file that holds one array for each sample, named by the sample's id."""

    batched = True
    repeatable = False

    @classmethod
    def check(cls, name: str, params: Mapping[str, Any]) -> tuple[str, ...]:
        if "path" not in params:
            raise InputError("give the file of maps as `params: {path: ...}`")
        _open(params["path"])
        return super().check(name, params)

    def init_explainer(self, path: str = "") -> None:
        self.path, self.maps = path, _open(path)

    def explain(self, x_in: Tensor, **kwargs: Any) -> Any:
        for sample in kwargs["ids"]:
            if sample not in self.maps:
                some = ", ".join(list(self.maps)[:3])
                raise InputError(f"{self.path} has no map for sample {sample!r}; its names begin {some}")
        return np.stack([self.maps[sample] for sample in kwargs["ids"]])


def _open(path: str) -> Mapping[str, Any]:
    with blame(path):
        maps = load_file(path) if Path(path).suffix.lower() == ".safetensors" else np.load(path, allow_pickle=False)
        if not isinstance(maps, Mapping):
            raise InputError("this is one array; save one for each sample, as np.savez(path, **{id: map})")
        return maps
