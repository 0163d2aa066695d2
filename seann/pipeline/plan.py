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

from seann import store
from seann.basics.batching import spans
from seann.basics.errors import blame
from seann.config.files import PACKAGE
from seann.config.sections import EnsembleEntry, NamedModel, section_of
from seann.pipeline import preflight_process, provenance
from seann.pipeline.config import Config
from seann.pipeline.digests import Digests, digest
from seann.pipeline.steps.settings import (
    DataSettings,
    FigureSettings,
    FitSettings,
    MapSettings,
    ModelSettings,
    Provenance,
    ResultSettings,
    ScoreSettings,
    ShardSettings,
    StepSettings,
    SummarySettings,
    WeightsSettings,
)
from seann.plugins.catalogue import BUILT_IN, locate
from seann.plugins.scales import Scale
from seann.report import FIGURES
from seann.report.outline import Outline

CACHE = Path(".snakemake", "seann")
_RESULTS = {
    "summary": {
        **{"table": "scores.csv", "summary": "summary.csv", "pairs": "comparisons.csv"},
        **{"latex": "summary.tex", "text": "summary.txt", "run": "run.json"},
    },
    "figures": {f"{name}_{kind}": f"figures/{name}.{kind}" for name in FIGURES for kind in ("png", "pdf")},
    "report": {"html": "report.html"},
}


@dataclass(frozen=True)
class Stage:
    """A folder with one file a shard."""

    folder: str
    settings: StepSettings
    sources: tuple["Stage", ...] = ()  # the maps that it reads
    before: "Stage | None" = None  # the bit-vectors of DSFs, or the DSFs of attributions

    @property
    def label(self) -> str:
        return self.folder.rpartition("/")[2]

    def file(self, shard: str) -> str:
        return f"{self.folder}/{shard}.npz"


class Plan:
    """`prefix` is what Snakemake puts before relative paths when the workflow is a module.

    `is_job` says that this is one job of a run that has been planned already.
    """

    def __init__(self, config: Config, prefix: str = "", is_job: bool = False) -> None:
        self.config, self.results, self.prefix = config, f"results/{config.name}", prefix
        self.cache = CACHE / digest(prefix, config.name)
        self.digests = Digests(self.cache / "files.json", is_job)
        self.stages: dict[tuple[str, str], Stage] = {}
        self._plan_data()
        self._plan_model()
        self._plan_samples()
        self._plan_methods()
        self._plan_scores()
        self.code = digest(sorted(self.digests.code(f"seann.{name}") for name in _modules()))
        data_files = [self.prefix + self.dataset, str(self.data_settings.checked)]
        answer = preflight_process.checked(config, self.cache, data_files, self.code, self.scores.label)
        self.read = answer.read
        if answer.heatmaps:
            self.config = config.with_heatmaps(answer.heatmaps)
            self.stages = {key: stage for key, stage in self.stages.items() if stage is self.samples}
            self._plan_methods()
            self._plan_scores()
        count = config.explained_of(self.read["split"]["test"])
        size = config.shard_size or answer.samples_a_shard
        self.shards = [f"{span.start}-{span.stop}" for span in spans(count, size)]
        self._plan_results(answer.scales)
        with suppress(OSError):  # jobs on a cluster plan at the same time, and any one's copy will do
            store.write_text(self.cache / "files.json", json.dumps(self.digests.used))

    def _key(self, step: str, *parts: Any) -> str:
        return digest(self.digests.code(f"seann.pipeline.steps.{step}"), *parts)

    def _modality_code(self, module: str) -> list[str]:
        """The steps load these by name, so their imports don't show them."""
        return self.digests.code(f"{self.config.modality.package}.{module}")

    def _plugin(self, spec: str, params: dict[str, Any]) -> Any:
        return self.digests.code(spec.rpartition(":")[0]), self.digests.named_files(params)

    def _stage(self, kind: str, name: str, key: str, settings: StepSettings, **links: Any) -> Stage:
        label = f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:40]}-{self.model_key}-{key}"
        return self.stages.setdefault((kind, label), Stage(f"{self.results}/{kind}/{label}", settings, **links))

    def _plan_data(self) -> None:
        config = self.config
        self.data_settings = DataSettings(data=config.data, seed=config.seed, test_share=config.test_share)
        reader = self.data_settings.reader
        self.downloads = [f"{self.results}/downloads/{name}" for name in reader.downloads]
        self.data_digest = digest(reader.sources(self.digests))
        wherever_it_lies = self.data_settings.model_dump(exclude={"data": {"path"}})
        key = self._key("data", self._modality_code("reader"), self.data_digest, wherever_it_lies)
        self.dataset = f"{self.results}/data/{key}.npz"
        # The checks read all the data. They keep it here, so that the job need not read it again.
        self.data_settings.checked = str(self.cache / f"data-{key}.npz")

    def _plan_model(self) -> None:
        config, model = self.config, self.config.model
        self.weights_settings = WeightsSettings(model=model)
        named = self.digests.named_files(model.params)
        fetches = isinstance(model, NamedModel) and model.pretrained and not model.weights
        published = digest({"model": model.model_dump(include={"kind", "name", "params"})}, named)
        self.pretrained = [f"{self.results}/weights/{published}.safetensors"] * fetches
        weights, source = getattr(model, "weights", None), getattr(model, "factory", "").rpartition(":")[0]
        # scikit-learn is a library like torch, and reading all its code would take seconds.
        is_users = bool(source) and not re.match(r"sklearn\.(?!py$)", source)
        with blame("model"):
            own = weights and self.digests.file(weights), is_users and self.digests.code(source), named
        self.model_key = self._key("classifier", Path(self.dataset).stem, model.model_dump(exclude={"weights"}), own)
        self.classifier = f"{self.results}/classifier/{self.model_key}/model.safetensors"
        self.predictions = f"{self.results}/classifier/{self.model_key}/predictions.npz"
        self.model_settings = ModelSettings(
            data=config.data, seed=config.seed, model=model, rows=config.rows, device=config.device
        )

    def _plan_samples(self) -> None:
        config = self.config
        settings = ShardSettings(
            data=config.data, seed=config.seed, select=config.select, target=config.target, features=config.features
        )
        key = self._key("samples", self._modality_code("features"), settings.model_dump(exclude={"data"}))
        self.samples = self._stage("samples", config.select, key, settings)

    def _plan_methods(self) -> None:
        self.maps: dict[str, Stage] = {}
        self.dsfs: dict[str, Stage] = {}
        for name, entry in self.config.methods.items():
            spec = locate(entry.plugin, section_of(entry))
            sources = tuple(self.maps[source] for source in getattr(entry, "of", ()))
            upstream = [stage.label for stage in (self.samples, *sources)]
            if spec == BUILT_IN["ensembles"]["SEA"]:
                self._plan_fits(name, entry.params, sources, upstream)
                continue
            with blame(f"{section_of(entry)}.{name}"):
                key = self._key("maps", upstream, name, entry.model_dump(), self._plugin(spec, entry.params))
            kind = "ensembles" if isinstance(entry, EnsembleEntry) else "heatmaps"
            settings = MapSettings(name=name, entry=entry, **dict(self.model_settings))
            self.maps[name] = self._stage(kind, name, key, settings, sources=sources)

    def _plan_fits(self, name: str, params: dict[str, Any], sources: tuple[Stage, ...], upstream: list[str]) -> None:
        """SEA-NN's three stages. Ensembles that differ only in how they fit share their bit-vectors."""
        cut = FitSettings(params={"thresholds": params.get("thresholds")})
        bits = self._stage("bitvectors", "top", self._key("dsfs", upstream, cut.params), cut, sources=sources)
        fit = FitSettings(name=name, params={"seed": self.config.seed, **params})
        key = digest(bits.label, fit.model_dump())
        self.dsfs[name] = self._stage("dsfs", name, key, fit, sources=sources, before=bits)
        self.maps[name] = self._stage("attributions", name, key, fit, sources=sources, before=self.dsfs[name])

    def _plan_scores(self) -> None:
        config, metric_keys = self.config, {}
        for name, entry in config.metrics.items():
            with blame(f"metrics.{name}"):
                plugin = self._plugin(entry.resolve(name)[0], entry.params)
            metric_keys[name] = self._key("scores", name, entry.model_dump(), plugin)
        self.score_keys = {
            method: {metric: digest(stage.label, key) for metric, key in metric_keys.items()}
            for method, stage in self.maps.items()
        }
        settings = ScoreSettings(
            methods=config.methods, metrics=config.metrics, score_keys=self.score_keys, **dict(self.model_settings)
        )
        self.scores = self._stage(
            "metrics", "all", digest(self.score_keys), settings, sources=tuple(self.maps.values())
        )

    def _plan_results(self, scales: dict[str, Scale]) -> None:
        """Results have fixed names, so each has a receipt that holds its digest."""
        config, style = self.config, self.config.figures
        outline = Outline(
            data_kind=config.data.kind,
            score_keys=self.score_keys,
            sources={name: getattr(entry, "of", []) for name, entry in config.methods.items()},
            scales=scales,
            fitted=list(self.dsfs),
        )
        self.provenance = Provenance(
            config=config.model_dump(by_alias=True), code=self.code, data=self.data_digest, read=self.read
        )
        summary = self._key("summary", outline.model_dump_json(), self.shards, self.read)  # as text: the order shows
        figures = self._key("figures", summary, self._modality_code("drawing"), style.model_dump())
        report = self._key("report", figures, [self.digests.file(p) for p in sorted(PACKAGE.glob("report/page.*"))])
        self.result_settings: dict[str, ResultSettings] = {
            "summary": SummarySettings(outline=outline, receipt=summary, provenance=self.provenance),
            "figures": FigureSettings(outline=outline, receipt=figures, style=style),
            "report": FigureSettings(outline=outline, receipt=report, style=style),
        }
        self.outputs = {
            result: {key: f"{self.results}/{name}" for key, name in files.items()} | {"receipt": self.receipt(result)}
            for result, files in _RESULTS.items()
        }

    def record_start(self) -> None:
        """Keep what this invocation runs with, whatever its targets."""
        device = "cuda" if self.shares_gpu else "cpu" if self.config.device == "auto" else self.config.device
        run = provenance.record(self.provenance, [device])
        store.write_text(f"{self.results}/runs/{run['time'].replace(':', '')}.json", json.dumps(run, indent=1))

    @property
    def shares_gpu(self) -> bool:
        """Whether jobs on this machine may use a GPU. Asking torch would take seconds."""
        return self.config.device != "cpu" and self.config.model.kind != "sklearn" and bool(shutil.which("nvidia-smi"))

    def labels(self, kind: str) -> str:
        """A pattern for the current folders of a stage, so that no job writes under an outdated digest."""
        return "|".join(stage.label for stage in self.of_kind(kind)) or "none"

    def files(self, stages: Iterable[Stage]) -> list[str]:
        """Every shard of each stage, stage by stage."""
        return [stage.file(shard) for stage in stages for shard in self.shards]

    def of_kind(self, kind: str) -> list[Stage]:
        return [stage for (own, _), stage in self.stages.items() if own == kind]

    def receipt(self, result: str) -> str:
        return f"{self.results}/receipts/{result}.txt"


def _modules() -> list[str]:
    paths = (path.relative_to(PACKAGE).with_suffix("") for path in PACKAGE.rglob("*.py"))
    return [".".join(path.parts) for path in paths if path.parts[0] != "workflow"]
