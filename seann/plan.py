"""Every artifact of an experiment: its path, and the settings of the job that makes it.

A path holds a digest of the settings, code and data behind the artifact, and of the artifacts before it. So a
file that exists is current, whatever its date, and with or without Snakemake's own records.
"""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seann import gate, plugins, provenance, store
from seann.config import Config, EnsembleEntry, FashionData, ImageData, NamedModel, section_of
from seann.data import fashion
from seann.data.listings import listing, root_of
from seann.errors import blame
from seann.fingerprint import PACKAGE, Fingerprints, digest
from seann.layout import spans
from seann.report import FIGURES

CACHE = Path(".snakemake", "seann")


@dataclass(frozen=True)
class Stage:
    """A folder with one file a shard."""

    folder: str
    spec: dict[str, Any]
    sources: tuple["Stage", ...] = ()  # the maps that it reads
    before: "Stage | None" = None  # the bit-vectors of DSFs, or the DSFs of attributions

    def file(self, shard: str) -> str:
        return f"{self.folder}/{shard}.npz"


class Plan:
    """`prefix` is what Snakemake puts before relative paths when the workflow is a module."""

    def __init__(self, config: Config, prefix: str = "") -> None:
        self.config, self.results, self.prefix = config, f"results/{config.name}", prefix
        self.cache = CACHE / digest(prefix, config.name)
        self.prints = Fingerprints(self.cache / "files.json")
        self.stages: dict[tuple[str, str], Stage] = {}
        self._plan_data()
        self._plan_model()
        self._plan_methods()
        self._plan_scores()
        self.code = digest(sorted(self.prints.code(f"seann.{name}") for name in _modules()))
        answer = gate.admit(config, self.cache, self.data_files, self.code, _label(self.scores))
        self.read: dict[str, Any] = answer["read"]
        if answer["forward_methods"]:
            self.config = config.with_forward_methods()
            self.stages = {key: stage for key, stage in self.stages.items() if stage is self.samples}
            self._plan_methods()
            self._plan_scores()
        count = answer["count"] if config.samples == "all" else min(answer["count"], config.samples)
        self.shards = [f"{span.start}-{span.stop}" for span in spans(count, config.samples_a_shard)]
        self._plan_results(answer["scales"])
        with suppress(OSError):  # jobs on a cluster plan at the same time, and any one's copy will do
            store.write_text(self.cache / "files.json", json.dumps(self.prints.used))

    def _key(self, step: str, *parts: Any) -> str:
        return digest(self.prints.code(f"seann.steps.{step}"), *parts)

    def _plugin(self, spec: str, params: dict[str, Any]) -> Any:
        return self.prints.code(spec.rpartition(":")[0]), self.prints.named_files(params)

    def _stage(self, kind: str, name: str, key: str, spec: dict[str, Any], **links: Any) -> Stage:
        label = f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:40]}-{self.model_key}-{key}"
        return self.stages.setdefault((kind, label), Stage(f"{self.results}/{kind}/{label}", spec, **links))

    def _plan_data(self) -> None:
        config, data = self.config, self.config.data
        self.downloads, self.root = [], ""
        if isinstance(data, ImageData):
            items, self.root = listing(data), str(root_of(data))
            with blame("data"):
                names = [name for item in items for name in (item.path, item.mask) if name]
                content: Any = items, [self.prints.file(Path(self.root, name)) for name in names]
        elif isinstance(data, FashionData) and data.path is None:
            content, self.downloads = fashion.SHA256, [f"{self.results}/downloads/{name}.gz" for name in fashion.SHA256]
        else:
            with blame("data.path"):
                files = fashion.files(str(data.path)) if isinstance(data, FashionData) else [Path(data.path)]
                content = [self.prints.file(path) for path in files]
        self.data_digest = digest(content)
        self.data_spec: dict[str, Any] = {"data": data.model_dump(), "share": config.test_share, "seed": config.seed}
        data_key = self._key("data", self.data_digest, {**self.data_spec, "data": data.model_dump(exclude={"path"})})
        self.dataset = f"{self.results}/data/{data_key}.npz"
        # The checks read all the data. They keep it here, so that the job need not read it again.
        self.data_spec["checked"] = str(self.cache / f"data-{data_key}.npz")
        self.data_files = [self.prefix + self.dataset, self.data_spec["checked"]]

    def _plan_model(self) -> None:
        config, model = self.config, self.config.model
        self.weights_spec = {"model": model.model_dump(include={"kind", "name", "params"})}
        named = self.prints.named_files(model.params)
        fetches = isinstance(model, NamedModel) and model.pretrained and not model.weights
        self.pretrained = [f"{self.results}/weights/{digest(self.weights_spec, named)}.safetensors"] * fetches
        weights, source = getattr(model, "weights", None), getattr(model, "factory", "").rpartition(":")[0]
        # scikit-learn is a library like torch, and reading all its code would take seconds.
        is_users = bool(source) and not re.match(r"sklearn\.(?!py$)", source)
        with blame("model"):
            own = weights and self.prints.file(weights), is_users and self.prints.code(source), named
        self.model_key = self._key("classifier", Path(self.dataset).stem, model.model_dump(exclude={"weights"}), own)
        self.classifier = f"{self.results}/classifier/{self.model_key}/model.safetensors"
        self.predictions = f"{self.results}/classifier/{self.model_key}/predictions.npz"
        self.run = {"model": model.model_dump(), "root": self.root}
        self.run |= config.model_dump(include={"seed", "rows", "device"})
        self.classifier_spec = {**self.run, "kind": config.data.kind, "task": config.task}

        choice = config.model_dump(include={"select", "target", "grid", "seed"})
        spec = {**choice, "root": self.root}
        self.samples = self._stage("samples", config.select, self._key("samples", choice), spec)

    def _plan_methods(self) -> None:
        self.maps: dict[str, Stage] = {}
        self.dsfs: dict[str, Stage] = {}
        for name, entry in self.config.methods.items():
            spec = plugins.locate(entry.plugin, section_of(entry))
            sources = tuple(self.maps[source] for source in getattr(entry, "of", ()))
            upstream = [_label(stage) for stage in (self.samples, *sources)]
            if spec == plugins.BUILT_IN["ensembles"]["SEA"]:
                cut = {"thresholds": entry.params.get("thresholds")}
                bits = self._stage("bitvectors", "top", self._key("dsfs", upstream, cut), cut, sources=sources)
                fit = {"name": name, "settings": {"seed": self.config.seed, **entry.params}}
                key = digest(_label(bits), fit)
                self.dsfs[name] = self._stage("dsfs", name, key, fit, sources=sources, before=bits)
                self.maps[name] = self._stage("attributions", name, key, {}, sources=sources, before=self.dsfs[name])
                continue
            own = {"name": name, "entry": entry.model_dump(by_alias=True)}
            with blame(f"{section_of(entry)}.{name}"):
                key = self._key("maps", upstream, own, self._plugin(spec, entry.params))
            kind = "ensembles" if isinstance(entry, EnsembleEntry) else "heatmaps"
            self.maps[name] = self._stage(kind, name, key, {**own, **self.run}, sources=sources)

    def _plan_scores(self) -> None:
        metrics = {name: entry.model_dump(by_alias=True) for name, entry in self.config.metrics.items()}
        keys = {}
        for name, entry in self.config.metrics.items():
            with blame(f"metrics.{name}"):
                keys[name] = self._key(
                    "scores", name, metrics[name], self._plugin(entry.resolve(name)[0], entry.params)
                )
        self.cells = {
            method: {metric: digest(_label(stage), key) for metric, key in keys.items()}
            for method, stage in self.maps.items()
        }
        methods = {name: entry.model_dump(by_alias=True) for name, entry in self.config.methods.items()}
        spec = {"methods": methods, "metrics": metrics, "cells": self.cells, **self.run}
        self.scores = self._stage("metrics", "all", digest(self.cells), spec, sources=tuple(self.maps.values()))

    def _plan_results(self, scales: dict[str, list[Any]]) -> None:
        """Results have fixed names, so each has a receipt that holds its digest."""
        layout = {
            "cells": self.cells,
            "inputs": {name: getattr(entry, "of", []) for name, entry in self.config.methods.items()},
            "directions": {metric: better for metric, (better, _) in scales.items()},
            "worst": {metric: worst for metric, (_, worst) in scales.items()},
            "fitted": list(self.dsfs),
        }
        self.provenance: dict[str, Any] = {
            "config": self.config.model_dump(by_alias=True),
            "code": self.code,
            "data": self.data_digest,
            "read": self.read,
        }
        summary = self._key("summary", json.dumps(layout), self.shards, self.read)  # as text, since the order shows
        figures = self._key("figures", summary, self.config.figures.model_dump())
        names = {
            "summary": {
                **{"table": "scores.csv", "summary": "summary.csv", "pairs": "comparisons.csv"},
                **{"latex": "summary.tex", "text": "summary.txt", "run": "run.json"},
            },
            "figures": {f"{name}_{kind}": f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")},
            "report": {"html": "report.html"},
        }
        self.outputs = {
            result: {key: f"{self.results}/{name}" for key, name in files.items()} | {"receipt": self.receipt(result)}
            for result, files in names.items()
        }
        self.result_specs: dict[str, dict[str, Any]] = {
            "summary": {"layout": layout, "provenance": self.provenance, "key": summary},
            "figures": {"layout": layout, "style": self.config.figures.model_dump(), "key": figures},
            "report": {
                "layout": layout,
                "style": self.config.figures.model_dump(),
                "key": self._key(
                    "report", figures, [self.prints.file(p) for p in sorted(PACKAGE.glob("report/page.*"))]
                ),
            },
        }

    def record_start(self) -> None:
        """Keep what this invocation runs with, whatever its targets."""
        device = "cuda" if self.shares_gpu else "cpu" if self.config.device == "auto" else self.config.device
        run = provenance.record(**self.provenance, devices=[device])
        store.write_text(f"{self.results}/runs/{run['time'].replace(':', '')}.json", json.dumps(run, indent=1))

    @property
    def shares_gpu(self) -> bool:
        """Whether jobs on this machine may use a GPU. Asking torch would take seconds."""
        return self.config.device != "cpu" and self.config.model.kind != "sklearn" and bool(shutil.which("nvidia-smi"))

    def labels(self, kind: str) -> str:
        """A pattern for the current folders of a stage, so that no job writes under an outdated digest."""
        return "|".join(_label(stage) for stage in self.of_kind(kind)) or "none"

    def files(self, stages: Iterable[Stage]) -> list[str]:
        """Every shard of each stage, stage by stage."""
        return [stage.file(shard) for stage in stages for shard in self.shards]

    def of_kind(self, kind: str) -> list[Stage]:
        return [stage for (own, _), stage in self.stages.items() if own == kind]

    def receipt(self, result: str) -> str:
        return f"{self.results}/receipts/{result}.txt"


def _label(stage: Stage) -> str:
    return stage.folder.rpartition("/")[2]


def _modules() -> list[str]:
    paths = (path.relative_to(PACKAGE).with_suffix("") for path in PACKAGE.rglob("*.py"))
    return [".".join(path.parts) for path in paths if path.parts[0] != "workflow"]
