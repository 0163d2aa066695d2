"""What `seann.explain` returns, and its file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from html import escape
from importlib import import_module
from pathlib import Path
from typing import Any, overload

import numpy as np
lazy import pandas as pd

from seann import store
from seann.basics.errors import InputError
from seann.modalities import MODALITIES
from seann.modalities.explanation import Explanation, Plot

_SHOWN = 8  # samples, in a notebook or a terminal


class Explanations(Sequence[Explanation]):
    """One explanation a sample."""

    def __init__(self, explanations: Sequence[Explanation]) -> None:
        self._each = list(explanations)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...

    @overload
    def __getitem__(self, index: slice) -> Explanations: ...

    def __getitem__(self, index: int | slice) -> Explanation | Explanations:
        return Explanations(self._each[index]) if isinstance(index, slice) else self._each[index]

    def __len__(self) -> int:
        return len(self._each)

    @property
    def values(self) -> np.ndarray:
        """Every sample's, stacked."""
        values = [explanation.values for explanation in self]
        if len({own.shape for own in values}) > 1:
            raise InputError("the samples differ in size; take each one's own `values`")
        return np.stack(values)

    @property
    def by_feature(self) -> np.ndarray:
        """(N, features), as they are scored. A sample with fewer features has zeros after its own."""
        most = max(own.by_feature.size for own in self)
        return np.stack([np.pad(own.by_feature.ravel(), (0, most - own.by_feature.size)) for own in self])

    def to_frame(self) -> pd.DataFrame:
        return type(self[0]).frame_of(self)

    def plot(self, *arguments: Any, **options: Any) -> Plot:
        """The samples side by side, or a table's overview."""
        return type(self[0]).overview(self, *arguments, **options)

    def _repr_html_(self, most: int = _SHOWN) -> str:
        overview = self.plot().as_html("All samples") if self[0].has_overview and len(self) > 1 else ""
        more = f"<p>and {len(self) - most:,} more</p>" * (len(self) > most)
        return overview + "".join(explanation._repr_html_() for explanation in self[:most]) + more

    def __repr__(self, form: Callable[[Explanation], str] = repr) -> str:
        return "\n".join(map(form, self[:_SHOWN])) + f"\nand {len(self) - _SHOWN:,} more" * (len(self) > _SHOWN)

    def __str__(self) -> str:
        return self.__repr__(str)

    def to_html(self, title: str = "Explanations") -> str:
        """A page that needs no network."""
        head = (
            f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        )
        samples = self._repr_html_(self[0].most_on_a_page)
        style = "font: 15px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em"
        return f'<!doctype html><html lang="en">{head}<body style="{style}"><h1>{escape(title)}</h1>{samples}</html>'

    def save(self, path: str | Path) -> None:
        """As one npz file without pickles, which `seann.load_explanations` opens."""
        records = [{field.name: getattr(own, field.name) for field in fields(own)} for own in self]
        names = [name for name, value in records[0].items() if isinstance(value, np.ndarray)]
        arrays = {name: np.concatenate([record[name].ravel() for record in records]) for name in names}
        plain = [record | {name: record[name].shape for name in names} for record in records]
        described = json.dumps({"modality": self[0].modality, "arrays": names, "samples": plain}, default=_plain)
        store.write(path, arrays | {"explanations": np.frombuffer(described.encode(), np.uint8)})


def load_explanations(path: str | Path) -> Explanations:
    """What `Explanations.save` wrote. It needs neither the model nor torch."""
    stored = store.Artifact(path)
    described = json.loads(stored["explanations"].tobytes())
    package = f"seann.modalities.{described['modality']}"
    if package not in [modality.package for modality in MODALITIES]:
        raise InputError(f"{path} holds explanations of an unknown kind, {described['modality']!r}")
    module = import_module(f"{package}.explanation")
    (kind,) = (own for own in Explanation.__subclasses__() if own.__module__ == module.__name__)
    samples = described["samples"]
    for name in described["arrays"]:
        stops = np.cumsum([np.prod(sample[name], dtype=int) for sample in samples])
        for sample, values in zip(samples, np.split(stored[name], stops[:-1]), strict=True):
            sample[name] = values.reshape(sample[name])
    return Explanations([kind(**sample) for sample in samples])


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
