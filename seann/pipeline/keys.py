"""What each artifact of an experiment is made from, as digests that need neither the data read nor the model run."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from seann.basics.errors import blame, is_users
from seann.config.sections import Entry, NamedModel, section_of
from seann.pipeline.config import Config
from seann.pipeline.digests import Code, Digests, digest
from seann.plugins.catalogue import locate


class Keys:
    """An origin is a `Code` whose files are only the user's own."""

    def __init__(self, config: Config, digests: Digests) -> None:
        self.config, self.digests = config, digests
        self.reader = config.modality.reader(config.data)

    def step(self, name: str, *parts: Any) -> str:
        return digest(self.digests.code(f"seann.pipeline.steps.{name}").digest, *parts)

    def modality(self, module: str) -> str:
        """The steps load these by name, so their imports don't show them."""
        return self.digests.code(f"{self.config.modality.package}.{module}").digest

    @cached_property
    def sources(self) -> Any:
        return self.reader.sources(self.digests)

    @cached_property
    def data_digest(self) -> str:
        return digest(self.sources)

    @cached_property
    def data_files(self) -> list[str]:
        path = self.config.data.path
        return [os.path.realpath(path)] if path and Path(path).is_file() else []

    @cached_property
    def reading(self) -> str:
        """How the data is read, wherever it lies."""
        settings = self.config.data.model_dump(exclude={"path", "origin", "download"})
        return self.step("data", self.modality("reader"), settings, self.config.test_share)

    def data(self, seed: int | None) -> str:
        """`seed` is None for data that isn't split by it."""
        return digest(self.reading, self.data_digest, seed)

    @property
    def _folder(self) -> str | None:
        """A Hugging Face model's name may be one."""
        return self.config.model.name if self.config.model.kind == "huggingface" else None

    @cached_property
    def pretrained(self) -> str | None:
        """Of the published weights, if they are to be fetched."""
        model = self.config.model
        if isinstance(model, NamedModel) and model.pretrained and not model.weights:
            named = self.digests.named_files([model.params, self._folder]).digest
            return digest(model.model_dump(include={"kind", "name", "params"}), named)
        return None

    @cached_property
    def model(self) -> Code:
        """Its origin, before any training."""
        model = self.config.model
        source = (getattr(model, "factory", None) or "").rpartition(":")[0]
        with blame("model"):
            parts = [
                self.digests.named_files(
                    [model.params, getattr(model, "weights", None), getattr(model, "path", None), self._folder]
                )
            ]
            # scikit-learn is a library like torch, and reading all its code would take seconds.
            parts += [self.digests.code(source)] if source and not re.match(r"sklearn\.(?!py$)", source) else []
        return _origin(self.step("classifier", model.model_dump(exclude={"weights", "path"})), *parts)

    def method(self, name: str, entry: Entry) -> Code:
        with blame(f"{section_of(entry)}.{name}"):
            spec = locate(entry.plugin, section_of(entry))
            return self._plugin(self.step("maps", name, entry.model_dump()), spec, entry)

    def metric(self, name: str) -> Code:
        entry = self.config.metrics[name]
        with blame(f"metrics.{name}"):
            return self._plugin(self.step("scores", name, entry.model_dump()), entry.resolve(name)[0], entry)

    def _plugin(self, key: str, spec: str, entry: Any) -> Code:
        code = self.digests.code(spec.rpartition(":")[0])
        return _origin(digest(key, spec), code, self.digests.named_files(entry.params))

    @cached_property
    def origins(self) -> list[Code]:
        """Of the config as it was written."""
        methods = [self.method(name, entry) for name, entry in self.config.methods.items()]
        return [self.model, *methods, *map(self.metric, self.config.metrics)]


def _origin(key: str, *parts: Code) -> Code:
    files = [file for part in parts for file in part.files if is_users(file)]
    return Code(digest(key, [part.digest for part in parts]), files)
