"""Ways in which a cache goes stale, and cleaning it."""

import os
import random
import shutil
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import yaml
from conftest import GOLDEN
from workflow import CONFIG, PLUGIN, Project, command, picture

import seann
from seann.pipeline import shards
from seann.pipeline.experiment import name_after

# An explainer and a metric that read files in ways that their source doesn't show.
READERS = """
import os
import sys
from pathlib import Path

import seann

class Reader(seann.GeneralExplainer):
    def init_explainer(self, folder):
        self.shift = sum(float(path.read_text()) for path in Path(folder).iterdir())

    def explain(self, x_in, **kwargs):
        sys.path.insert(0, "lib")
        import far
        Path("calls.log").open("a").close()
        return (x_in * far.FACTOR + self.shift + float(os.environ.get("SHIFT", 0))).sin()

class Scaled(seann.CustomMetric):
    def get_scaled(self, maps):
        return maps.sum(1) * float(Path("scale.txt").read_text())
"""


def add_readers(project):
    for name, text in {"readers.py": READERS, "lib/far.py": "FACTOR = 3\n", "prior/a": "1", "scale.txt": "1"}.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)
    reader = {"class": "readers.py:Reader", "params": {"folder": "prior"}}
    metrics = CONFIG["metrics"] | {"scaled": {"class": "readers.py:Scaled"}}
    return project.configure(explainers=CONFIG["explainers"] | {"reader": reader}, metrics=metrics, shard_size=6)


@pytest.fixture(scope="module")
def with_readers(tmp_path_factory):
    project = add_readers(Project.with_photos(tmp_path_factory.mktemp("readers") / "first"))
    project.run("metrics")
    return project


def methods_in(jobs, rule="compute_heatmaps"):
    return {job.split()[1] for job in jobs if job.startswith(rule)}


@pytest.mark.parametrize(("name", "text"), [("lib/far.py", "FACTOR = 11\n"), ("prior/a", "2"), ("prior/b", "2")])
def test_what_a_plugin_reads_counts_however_it_gets_there(with_readers, tmp_path, name, text):
    project = with_readers.copy(tmp_path / "copy")
    (project.folder / name).write_text(text)
    assert methods_in(project.jobs("metrics")) == {"reader"}


def test_what_a_metric_reads_counts_too(with_readers, tmp_path):
    project = with_readers.copy(tmp_path / "copy")
    assert project.jobs("metrics") == []
    (project.folder / "scale.txt").write_text("2")
    maps = project.dates("heatmaps/**/*")
    project.run("metrics")
    before, after = (own.scores().query("metric == 'scaled'")["value"] for own in (with_readers, project))
    np.testing.assert_allclose(after, 2 * before)
    assert project.dates("heatmaps/**/*") == maps and project.jobs("metrics") == []


def test_what_a_model_reads_counts_too(project, tmp_path):
    (project.folder / "slope.txt").write_text("0.1")
    project.edit("net.py", "nn.ReLU()", "nn.LeakyReLU(float(open('slope.txt').read()))")
    project.configure(shard_size=6).run("metrics")
    (project.folder / "slope.txt").write_text("0.9")
    assert methods_in(project.jobs("metrics")) == {"ig", "mine"}
    picture(99).save(next(project.folder.glob("photos/*.png")))  # now the shards are from other data, too
    assert "compute_heatmaps ig 0-6" in project.jobs("metrics")


@pytest.mark.slow
def test_forced_maps_that_differ_give_new_scores_and_a_dry_run_changes_nothing(with_readers, tmp_path, monkeypatch):
    project = with_readers.copy(tmp_path / "copy")
    monkeypatch.setenv("SHIFT", "1")
    project.run("heatmaps", "--forcerun", "compute_heatmaps")
    dates = project.dates()
    assert "summarise" in project.jobs("metrics") and project.dates() == dates
    project.run("metrics")
    differs = (project.scores()["value"] - with_readers.scores()["value"]).abs() > 1e-6
    assert set(project.scores()["method"][differs]) == {"reader"}


def start_and_hold(project, *arguments):
    """Start a run whose first explainer's job waits for the file `go`, and return once it does."""
    waiting = "open('waiting', 'w').close()\n        while not os.path.exists('go'): time.sleep(0.05)\n        return"
    (project.folder / "slow.py").write_text("import os, time\n" + PLUGIN.replace("return", waiting))
    explainers = {"slow": {"class": "slow.py:Noisy"}, "mine": {"class": "mine.py:Noisy"}}
    project.configure(explainers=explainers, ensembles={}, shard_size=6)
    shutil.rmtree(project.results, ignore_errors=True)
    command = project.command("metrics", *arguments)
    process = subprocess.Popen(command, cwd=project.folder, env=project.environment, stderr=subprocess.PIPE, text=True)
    while not (project.folder / "waiting").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    return process


@pytest.mark.parametrize(
    ("name", "old", "new"), [("helper.py", "2", "3"), pytest.param("mine.py", "0.1", "0.5", marks=pytest.mark.slow)]
)
def test_an_edit_during_a_run_is_never_stored_under_the_old_digest(finished, project, name, old, new):
    process = start_and_hold(project)
    project.edit(name, old, new)
    (project.folder / "go").touch()
    errors = process.communicate()[1]
    assert process.returncode and f"{name} changed after this run was planned" in errors
    project.edit(name, new, old)
    project.run("metrics")
    ours, expected = (own.scores().query("method == 'mine'")["value"] for own in (project, finished))
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_results_that_are_cut_short_or_gone_are_restored(finished, project):
    (project.results / "scores.csv").write_bytes((project.results / "scores.csv").read_bytes()[:100])
    (project.results / "report.html").write_text("")
    os.utime(project.results / "report.html", (time.time() + 9999,) * 2)
    (project.results / "figures/cost.pdf").unlink()
    assert project.jobs() == ["publish_figures", "publish_report", "publish_tables"]
    project.run()
    for name in ("scores.csv", "report.html", "figures/cost.pdf"):
        assert (project.results / name).read_bytes() == (finished.results / name).read_bytes()


def test_configs_without_a_name_keep_their_own_results(project, monkeypatch):
    (project.folder / "first.yaml").write_text(yaml.safe_dump({k: v for k, v in CONFIG.items() if k != "name"}))
    command = [part.replace("config.yaml", "first.yaml") for part in project.command("-n")]
    shown = subprocess.check_output(command, cwd=project.folder, env=project.environment, text=True)
    assert "results/first/scores.csv" in shown
    monkeypatch.chdir(project.folder)
    files = [
        "config.yaml",
        "a.yaml",
        "a.yml",
        "x/a.yaml",
        "y/a.yaml",
        "../a.yaml",
        "a#.yaml",
        "a$.yaml",
        "default.yaml",
    ]
    names = [*(name_after([file]) for file in files), name_after(["b.yaml", "a.yaml"])]
    assert len(set(names)) == len(names) and names[:2] == ["default", "a"]


def add_picture(project, number):
    picture(100 + number).save(project.folder / f"photos/new{number}.png")
    with (project.folder / "photos/list.csv").open("a") as file:
        file.write(f"new{number}.png,=a,2,3,9,40\n")


@pytest.mark.slow
def test_one_more_picture_leaves_the_others_maps(project):
    project.configure(samples="all", shard_size=None).run("metrics")
    maps = project.dates("heatmaps/**/*")
    add_picture(project, 0)
    project.run("metrics")
    new = project.dates("heatmaps/**/*")
    assert maps.items() < new.items() and {len(np.load(path)["values"]) for path in new.keys() - maps} == {1}
    assert project.scores()["sample"].nunique() == len(seann.load_maps(project.results, "sea")) == 11


@pytest.mark.parametrize(
    ("samples", "seconds", "size", "slots", "expected"),
    [
        (70, 0.01, 12, 16, 1),  # a second of work isn't shared out
        (2000, 0.0065, 3072, 2, 2),  # small pictures and a small network
        (1000, 0.15, 784, 2, 2),
        (1000, 0.15, 784, 64, 18),
        (64, 20, 150_528, 2, 12),  # photos: two minutes at most
        (3, 900, 150_528, 8, 3),
    ],
)
def test_shards_are_sized_by_their_work(samples, seconds, size, slots, expected):
    assert shards.count_for(samples, seconds, size, shards.Slots(slots)) == expected


@pytest.mark.slow
def test_cleaning_frees_only_what_no_result_uses(finished, project, monkeypatch, capsys):
    project.configure(seed=1).run()
    project.configure(seed=0).run()
    mine = [project.results / "heatmaps/notes.txt", project.results / "figures/mine.png"]
    for path in mine:
        path.write_text("mine")
    shutil.copytree(GOLDEN / "format_1", project.folder / "results/old")
    old, before = sorted((project.folder / "results/old").rglob("*")), project.dates()
    monkeypatch.chdir(project.folder)
    command("clean", "--dry-run")
    assert "This frees" in capsys.readouterr().out and project.dates() == before
    (project.folder / ".snakemake/locks").mkdir(exist_ok=True)
    (project.folder / ".snakemake/locks/0.output.lock").touch()
    with pytest.raises(SystemExit, match="a run is going on"):
        command("clean")
    (project.folder / ".snakemake/locks/0.output.lock").unlink()
    command("clean")
    left, first = ({path.relative_to(own.results) for path in own.dates("*/**/*.*z*")} for own in (project, finished))
    assert left == first and all(path.exists() for path in mine) and "left alone" in capsys.readouterr().out
    assert sorted((project.folder / "results/old").rglob("*")) == old and project.jobs() == []


def steps(project, rng, monkeypatch):
    """Things that a user does between runs."""

    def rewrite(name, *texts):
        return lambda: (project.folder / name).write_text(rng.choice(texts))

    def configure(key, *values):
        return lambda: project.configure(**{key: rng.choice(values)})

    def delete():
        found = sorted(path for path in project.results.glob(rng.choice(["*", "*/*", "*/*/*"])))
        for path in rng.sample(found, min(2, len(found))):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def cut_short():
        for path in project.results.glob("s*.csv"):
            path.write_bytes(path.read_bytes()[:50])

    def force():
        monkeypatch.setenv("SHIFT", str(rng.random()))  # the maps now differ, and no digest shows it
        for path in project.results.glob("heatmaps/reader-*/*"):  # those of other configs, which no rule can reach
            path.unlink()
        project.run("heatmaps", "--forcerun", rng.choice(["compute_heatmaps", "cut_shard", "prepare_classifier"]))

    metrics = yaml.safe_load((project.folder / "config.yaml").read_text())["metrics"]
    return [
        rewrite("helper.py", "POWER = 2\n", "POWER = 1.5\n"),
        rewrite("lib/far.py", "FACTOR = 3\n", "FACTOR = 11\n"),
        rewrite("prior/a", "1", "2"),
        rewrite("scale.txt", "1", "2"),
        configure("samples", 3, 6, 9, "all"),
        configure("shard_size", 3, 6, None),
        configure("metrics", metrics, {"deletion": {}}, metrics | {"sparseness": {}}),
        configure("ensembles", {}, CONFIG["ensembles"], {"mean": {"class": "Mean", "of": ["ig", "reader"]}}),
        lambda: add_picture(project, rng.randrange(10**6)),
        lambda: picture(rng.randrange(10**6)).save(rng.choice(sorted(project.folder.glob("photos/*.png")))),
        delete,
        cut_short,
        force,
        lambda: shutil.rmtree(project.folder / ".snakemake", ignore_errors=True),
        lambda: project.run("-n"),
        lambda: project.run(rng.choice(["heatmaps", "dsfs", "metrics", "metrics"])),
        lambda: project.run("metrics"),
        lambda: command("clean"),
    ]


@pytest.mark.parametrize(
    ("seed", "count"), [(0, 12), *(pytest.param(s, 25, marks=pytest.mark.slow) for s in range(1, 7))]
)
def test_any_sequence_of_steps_ends_with_the_scores_of_a_fresh_run(with_readers, tmp_path, monkeypatch, seed, count):
    project, rng = with_readers.copy(tmp_path / "copy"), random.Random(seed)
    monkeypatch.chdir(project.folder)
    for step in rng.choices(steps(project, rng, monkeypatch), k=count):
        step()
    project.run("metrics")
    pd.testing.assert_frame_equal(project.scores(), project.fresh_scores(tmp_path / "fresh"), atol=1e-5)
    assert project.jobs("metrics") == []
