"""The jobs of one run, from its data to its scores.

A path holds a digest of the settings, code and data behind the artifact, and of the artifacts before it.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seann.config.sections import EnsembleEntry, Entry, MetricEntry, section_of
from seann.pipeline import shards
from seann.pipeline.config import Config
from seann.pipeline.digests import Code, digest
from seann.pipeline.keys import Keys
from seann.pipeline.preflight_process import Answer, staged
from seann.pipeline.schedule import Schedule
from seann.pipeline.shards import Shard
from seann.pipeline.steps.settings import (
    DataSettings,
    FitSettings,
    MapSettings,
    ModelSettings,
    ScoreSettings,
    ShardSettings,
    WeightsSettings,
)
from seann.plugins.catalogue import BUILT_IN, locate
from seann.reading.splits import queue
from seann.report.outline import Outline, RunFiles

_GPU_SPEED = 20  # a guess, in cores: the forecast is measured on a CPU


@dataclass(frozen=True)
class Stage:
    """A folder with one file a shard."""

    kind: str
    label: str


@dataclass(frozen=True)
class Method:
    name: str
    entry: Entry
    maps: Stage
    behind: tuple[Method, ...]  # the methods that it combines, however indirectly
    origin: Code


@dataclass(frozen=True)
class Score:
    run: Run
    method: Method
    metric: str
    entry: MetricEntry
    origin: Code  # the metric's

    def seconds(self, shard: str) -> float:
        run = self.run
        count = next(len(own.keys) for own in run.shards if own.name == shard)
        return count * run.answer.costs.metrics[self.metric].seconds / len(run.methods) / run.speed


class Run:
    """Making one adds its jobs to `schedule`, but for the scoring: see `add_scoring`."""

    def __init__(self, keys: Keys, seed: int, answer: Answer, schedule: Schedule) -> None:
        self.keys, self.answer, self.schedule = keys, answer, schedule
        self.config: Config = keys.config.model_copy(update={"seed": seed})
        # `gpu` is what a cluster job asks for. `gpu_jobs` is what local jobs share, up to the profile's total.
        self.gpu = {"gpu_jobs": 1} if self.config.shares_gpu else {}
        self.gpu |= {"gpu": 1} if self.config.device == "cuda" else {}
        self.speed = _GPU_SPEED if self.gpu else 1
        self._add_data()
        self._add_model()
        self._add_shards()
        self.methods: dict[str, Method] = {}
        self.fits: dict[str, tuple[Stage, Stage]] = {}  # each SEA ensemble's bit-vectors and DSFs
        for name, entry in self.config.methods.items():
            self._add_method(name, entry)
        self._place_scores()

    def _add_data(self) -> None:
        config, keys, schedule = self.config, self.keys, self.schedule
        self.data, downloads = config.data, []
        if keys.reader.is_to_download:
            downloads = [schedule.path("downloads", config.data.kind, suffix="")]
            settings = DataSettings(data=config.data, seed=0, test_share=1).as_json()
            files: dict[str, Any] = {"inputs": {}, "outputs": {"folder": downloads[0]}}
            schedule.add("download_data", "data.download", "downloads", config.data.kind, settings=settings, **files)
            self.data = config.data.model_copy(update={"path": downloads[0]})
        self.fetched = [] if keys.reader.is_self_contained else downloads  # for the jobs that read samples
        self.data_key = keys.data(config.seed if self.answer.is_split_by_seed else None)
        self.dataset = schedule.path("data", self.data_key)
        checked = Path(staged(schedule.cache, keys.data(config.seed))).absolute()
        if Path(self.dataset).exists():
            checked.unlink(missing_ok=True)
        planned = None if downloads else keys.data_digest
        schedule.add(
            "prepare_data",
            "data.prepare",
            "data",
            self.data_key,
            inputs={"downloads": downloads, "checked": [str(checked)] * checked.exists()},
            outputs={"dataset": self.dataset},
            settings=DataSettings(
                data=self.data, seed=config.seed, test_share=config.test_share, planned=planned
            ).as_json(),
        )

    def _add_model(self) -> None:
        config, keys, schedule = self.config, self.keys, self.schedule
        pretrained = []
        if keys.pretrained:
            pretrained = [schedule.path("weights", keys.pretrained, suffix=".safetensors")]
            files: dict[str, Any] = {"inputs": {}, "outputs": {"weights": pretrained[0]}}
            settings = WeightsSettings(model=config.model).as_json()
            schedule.add("fetch_weights", "weights.fetch", "weights", keys.pretrained, settings=settings, **files)
        is_trained = config.model.train != "none"
        self.model_key = digest(keys.model.digest, self.data_key, config.seed) if is_trained else keys.model.digest
        label = self.model_key if is_trained else digest(self.model_key, self.data_key)
        classifier = schedule.path("classifier", label, "model", ".safetensors")
        self.predictions = schedule.path("classifier", label, "predictions")
        # Maps of a fixed model go back to its source, so that they outlast a change to the data.
        self.weights = [classifier] if is_trained else pretrained
        self.model_settings = ModelSettings(
            data=self.data, seed=config.seed, model=config.model, rows=config.rows, device=config.device
        )
        schedule.add(
            "prepare_classifier",
            "classifier.prepare",
            "classifier",
            label,
            inputs={"dataset": self.dataset, "pretrained": pretrained, "fetched": self.fetched},
            outputs={"classifier": classifier, "predictions": self.predictions},
            settings=self.model_settings.as_json(),
            sources=keys.model.files + keys.data_files,
            threads=getattr(config.model, "threads", 1),
            resources=self.gpu,
            seconds=self.answer.costs.preparing_seconds / self.speed,
        )

    def _add_shards(self) -> None:
        config, keys, schedule, answer = self.config, self.keys, self.schedule, self.answer
        held_out = answer.held_out.get(config.seed) or next(iter(answer.held_out.values()))
        by_content = keys.reader.by_sample and config.model.train == "none" and config.select == "all"
        sample_keys: Sequence[int] = range(held_out.count)
        if by_content:
            ids = [held_out.ids[place] for place in queue(held_out.ids, config.seed)]
            sample_keys = [int(digest(keys.sources[sample]), 16) for sample in ids]
        settings = ShardSettings(
            data=self.data, seed=config.seed, select=config.select, target=config.target, features=config.features
        )
        data = (keys.reading, answer.common) if by_content else self.data_key
        key = keys.step("samples", keys.modality("features"), data, settings.model_dump(exclude={"data"}))
        self.samples = self._stage("samples", config.select, key)

        wanted = sample_keys[: config.explained_of(held_out.count)]
        place_of = {key: place for place, key in enumerate(sample_keys)} if by_content else sample_keys
        self.shards = self._shards_for(wanted)
        self.dropped = sorted({key for shard in self.shards for key in shard.keys} - set(wanted))
        for shard in self.shards:
            present = [key for key in shard.keys if key in place_of]
            members = {"places": [place_of[key] for key in present], "keys": present if by_content else None}
            schedule.add(
                "cut_shard",
                "samples.cut",
                "samples",
                self.samples.label,
                shard.name,
                inputs={"dataset": self.dataset, "predictions": self.predictions, "fetched": self.fetched},
                outputs={"samples": self.file(self.samples, shard.name)},
                settings=settings.model_copy(update=members).as_json(),
                sources=keys.data_files,
                is_from_other_data=shard.dataset != self.data_key,
            )

    def _shards_for(self, wanted: Sequence[int]) -> list[Shard]:
        schedule, size = self.schedule, self.config.shard_size
        folder = schedule.path(self.samples.kind, self.samples.label, suffix="")
        if folder not in schedule.shards:
            schedule.shards[folder] = shards.stored_in(folder, schedule.is_current, self.data_key)
        kept = shards.reused(schedule.shards[folder], wanted, self.data_key, size)
        covered = {key for shard in kept for key in shard.keys}
        places = [place for place, key in enumerate(wanted) if key not in covered]
        seconds = self.answer.costs.a_sample.seconds / self.speed
        count = shards.count_for(len(places), seconds, self.answer.input_size, schedule.slots)
        new = shards.cut(places, wanted, size, count, folder, self.data_key)
        schedule.shards[folder] += new
        return sorted(kept + new, key=lambda shard: (int(shard.name.partition("-")[0]), shard.name))

    def _add_method(self, name: str, entry: Entry) -> None:
        given = [self.methods[source] for source in getattr(entry, "of", ())]
        behind = tuple(method for source in given for method in (*source.behind, source))
        upstream = [self.samples.label, *(source.maps.label for source in given)]
        if (
            locate(entry.plugin, section_of(entry)) == BUILT_IN["ensembles"]["SEA"]
            and self.config.modality.has_equal_features
        ):
            maps = self._add_fits(name, entry.params, given, upstream)
            self.methods[name] = Method(name, entry, maps, behind, Code("", []))
            return
        origin, is_ensemble = self.keys.method(name, entry), isinstance(entry, EnsembleEntry)
        key = digest(upstream, origin.digest, self.data_behind(name, entry))
        maps = self._stage("ensembles" if is_ensemble else "heatmaps", name, key)
        self.methods[name] = Method(name, entry, maps, behind, origin)
        settings = MapSettings(name=name, entry=entry, **dict(self.model_settings)).as_json()
        for shard in self.shards:
            sources = [self.file(source.maps, shard.name) for source in given]
            self.schedule.add(
                "combine_heatmaps" if is_ensemble else "compute_heatmaps",
                "maps.explain",
                maps.kind,
                maps.label,
                shard.name,
                inputs=self.model_and_shard(shard.name, [(name, entry)]) | {"sources": sources},
                outputs={"maps": self.file(maps, shard.name)},
                settings=settings,
                sources=self.keys.model.files + origin.files,
                resources=self.gpu,
                seconds=len(shard.keys) * self.answer.costs.methods[name].seconds / self.speed,
            )

    def _add_fits(self, name: str, params: dict[str, Any], given: list[Method], upstream: list[str]) -> Stage:
        """SEA-NN's three stages. Ensembles that differ only in how they fit share their bit-vectors."""
        cut = FitSettings(params={"thresholds": params.get("thresholds")})
        fit = FitSettings(
            name=name, params={"seed": self.config.seed, **params}, is_signed=not self.config.modality.has_places
        )
        bits = self._stage("bitvectors", "top", self.keys.step("dsfs", upstream, cut.params))
        key = digest(bits.label, fit.model_dump())
        dsfs, maps = self._stage("dsfs", name, key), self._stage("attributions", name, key)
        self.fits[name] = bits, dsfs
        for rule, step, settings, earlier, (output, stage) in (
            ("threshold_heatmaps", "dsfs.threshold", cut.as_json(), {}, ("bits", bits)),
            ("train_dsfs", "dsfs.fit", fit.as_json(), {"bits": bits}, ("dsfs", dsfs)),
            ("attribute_gains", "dsfs.attribute", fit.as_json(), {"dsfs": dsfs}, ("maps", maps)),
        ):
            each = self.answer.costs.methods[name].seconds * (rule == "train_dsfs")
            for shard, count in ((shard.name, len(shard.keys)) for shard in self.shards):
                inputs: dict[str, Any] = {"sources": [self.file(source.maps, shard) for source in given]}
                inputs |= {key: self.file(before, shard) for key, before in earlier.items()}
                fields = {"inputs": inputs, "outputs": {output: self.file(stage, shard)}, "seconds": count * each}
                self.schedule.add(rule, step, stage.kind, stage.label, shard, settings=settings, **fields)
        return maps

    def _place_scores(self) -> None:
        self.score_keys: dict[str, dict[str, str]] = {name: {} for name in self.methods}
        origins, scores = {name: self.keys.metric(name) for name in self.config.metrics}, {}
        for method in self.methods.values():
            for metric, entry in self.config.metrics.items():
                key = digest(method.maps.label, origins[metric].digest, self.data_behind(metric, entry))
                self.score_keys[method.name][metric] = key
                scores[key] = Score(self, method, metric, entry, origins[metric])
        self.scores = [
            [self.schedule.path("metrics", label, shard) for label in self.schedule.score_files.place(shard, scores)]
            for shard in (shard.name for shard in self.shards)
        ]

    def _stage(self, kind: str, name: str, key: str) -> Stage:
        return Stage(kind, f"{re.sub(r'[^A-Za-z0-9_]+', '_', name)[:40]}-{self.model_key}-{key}")

    def file(self, stage: Stage, shard: str) -> str:
        return self.schedule.path(stage.kind, stage.label, shard)

    def data_behind(self, name: str, entry: Entry | MetricEntry) -> str | None:
        """The data's key, for an entry that sees other samples: a mosaic, or a plugin that may ask for some."""
        may_ask = ":" in (entry.plugin or "") and self.answer.read["split"]["train"] > 0
        is_mosaic = isinstance(entry, MetricEntry) and entry.identity(name) == "mosaic"
        return self.data_key if may_ask or is_mosaic else None

    def model_and_shard(self, shard: str, entries: Iterable[tuple[str, Entry | MetricEntry]]) -> dict[str, Any]:
        training = [self.dataset] * any(self.data_behind(*named) for named in entries)
        files = {"samples": self.file(self.samples, shard), "weights": self.weights}
        return files | {"training": training, "fetched": self.fetched if training else []}

    @property
    def files(self) -> RunFiles:
        def of(stage: Stage) -> list[str]:
            return [self.file(stage, shard.name) for shard in self.shards]

        return RunFiles(
            samples=of(self.samples),
            maps={name: of(method.maps) for name, method in self.methods.items()},
            scores=self.scores,
            bits={name: of(bits) for name, (bits, _) in self.fits.items()},
            dsfs={name: of(dsfs) for name, (_, dsfs) in self.fits.items()},
        )

    @property
    def outline(self) -> Outline:
        return Outline(
            data_kind=self.config.data.kind,
            seed=self.config.seed,
            dropped=self.dropped,
            score_keys=self.score_keys,
            sources={name: getattr(entry, "of", []) for name, entry in self.config.methods.items()},
            scales=self.answer.scales,
            optimised=self.answer.optimised,
            about_methods=self.answer.about_methods,
            about_metrics=self.answer.about_metrics,
        )


def add_scoring(schedule: Schedule) -> None:
    """Last, since several runs may want scores of one file."""
    for shard, files in schedule.score_files.of_shard.items():
        for file in (file for file in files if file.wanted):
            scores, keys = list(file.wanted.values()), {}  # type: ignore[var-annotated]
            for key, score in file.wanted.items():
                keys.setdefault(score.method.name, {})[score.metric] = key
            # Some metrics explain again, for which they need all that a method is made from.
            methods = {own.name: own for score in scores for own in (*score.method.behind, score.method)}
            entries = {name: method.entry for name, method in methods.items()}
            metrics, run = {score.metric: score.entry for score in scores}, scores[0].run
            maps = {name: run.file(methods[name].maps, shard) for name in keys}
            origins = [run.keys.model, *(part.origin for part in (*methods.values(), *scores))]  # type: ignore[attr-defined]
            settings = ScoreSettings(methods=entries, metrics=metrics, score_keys=keys, **dict(run.model_settings))
            schedule.add(
                "score_shard",
                "scores.score",
                "metrics",
                file.label,
                shard,
                inputs=run.model_and_shard(shard, [*entries.items(), *metrics.items()]) | {"maps": maps},
                outputs={"scores": schedule.path("metrics", file.label, shard)},
                settings=settings.as_json(),
                sources=sorted({path for origin in origins for path in origin.files}),
                resources=run.gpu,
                seconds=sum(score.seconds(shard) for score in scores),
            )
