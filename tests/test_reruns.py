"""Exactly which jobs run after each kind of change."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from workflow import CONFIG, DRAWING, RESULTS, ROOT, TABLES, Project, on_shards, picture

import seann

SEA = ["threshold_heatmaps top", "train_dsfs sea", "attribute_gains sea"]
SCORING = on_shards("score_shard all") + TABLES + DRAWING
AUDIT = ["audit_model"]  # by the maps of `ig`
STAGES = ["cut_shard", "compute_heatmaps ig", "compute_heatmaps mine", *SEA, "score_shard all"]
FROM_MODEL = ["prepare_classifier", *on_shards(*STAGES), *RESULTS]


def test_a_second_run_a_copy_and_a_touch_of_the_sources_redo_nothing(finished, project):
    shutil.rmtree(project.folder / ".snakemake")
    assert finished.jobs() == project.jobs() == []
    for path in (*project.folder.glob("*.*"), *project.folder.glob("photos/*")):
        path.touch()
    (project.folder / "mine.py").write_text('"""New words."""\n' + (project.folder / "mine.py").read_text() + "# too\n")
    assert project.jobs() == []


@pytest.mark.slow
def test_a_copy_without_dates_costs_one_touch(project):
    for age, path in enumerate(sorted(project.results.rglob("*"), reverse=True)):
        os.utime(path, (1e9 + 10 * age,) * 2)
    assert project.jobs()
    project.run("--touch")
    assert project.jobs() == []


def test_a_new_metric_scores_only_and_going_back_restores_the_old_results(finished, project):
    project.configure(metrics={**CONFIG["metrics"], "sparseness": {}})
    assert project.jobs() == sorted(SCORING)
    project.run("metrics")
    logs = "".join(path.read_text() for path in project.results.glob("logs/metrics/*/0-4-*.log"))
    assert "{'ig': ['sparseness'], 'mine': ['sparseness'], 'sea': ['sparseness']}" in logs
    assert project.jobs("metrics") == []
    project.configure(metrics=CONFIG["metrics"])
    assert project.jobs("results/t/scores.csv") == ["publish_tables"]
    project.run("metrics")
    assert project.scores().equals(finished.scores())


def test_a_new_explainer_computes_itself_and_what_is_made_from_it(project):
    project.configure(
        explainers={**CONFIG["explainers"], "edges": {"class": "Edges"}},
        ensembles={**CONFIG["ensembles"], "mean": {"class": "Mean", "of": ["ig", "edges"]}},
    )
    assert project.jobs() == sorted(on_shards("compute_heatmaps edges", "combine_heatmaps mean") + SCORING)
    assert project.jobs("heatmaps") == on_shards("compute_heatmaps edges")


def test_a_dsf_setting_keeps_the_heatmaps_and_bit_vectors(project):
    project.configure(ensembles={"sea": {**CONFIG["ensembles"]["sea"], "params": {"epochs": 9}}})
    assert project.jobs() == sorted(on_shards(*SEA[1:]) + SCORING)


def test_a_plot_setting_redraws_only(project):
    assert project.configure(figures={"gallery": 2}).jobs() == sorted(DRAWING)


def test_more_samples_keep_the_shards_and_fewer_need_none(finished, project):
    assert project.configure(samples="all").jobs() == sorted(on_shards(*STAGES, shards=["6-10"]) + RESULTS)
    assert project.configure(samples=3).jobs() == sorted(RESULTS)
    project.run()
    assert project.scores().equals(finished.scores()[: 3 * 3 * 2]) and len(seann.load_maps(project.results, "ig")) == 3


@pytest.mark.slow
def test_an_edited_picture_is_explained_again_even_with_an_older_date(project, tmp_path):
    sample = project.scores()["sample"][0].lstrip("'")
    picture(99).save(project.folder / "photos" / sample)
    os.utime(project.folder / "photos" / sample, (0, 0))
    again = ["prepare_data", "prepare_classifier", *on_shards(*STAGES, shards=["0-1"]), *RESULTS]
    assert project.jobs() == sorted(again)
    before = seann.load_maps(project.results, "ig")
    project.run()
    after = seann.load_maps(project.results, "ig")
    assert [name for name in before if not np.array_equal(before[name], after[name])] == [sample]
    pd.testing.assert_frame_equal(project.scores(), project.fresh_scores(tmp_path / "fresh"), atol=1e-6)
    assert project.jobs() == []
    assert set(on_shards(*STAGES, shards=["0-1", "0-4", "4-6"])) < set(project.jobs("--forceall"))


def test_edited_weights_keep_the_data(project):
    import torch

    torch.save({k: 2 * v for k, v in torch.load(project.folder / "net.pt").items()}, project.folder / "net.pt")
    assert project.jobs() == sorted(FROM_MODEL)


@pytest.mark.parametrize(("name", "old", "new"), [("mine.py", "0.1", "0.2"), ("helper.py", "2", "3")])
def test_an_edited_plugin_or_its_helper_redoes_what_depends_on_it(project, name, old, new):
    (project.folder / name).write_text((project.folder / name).read_text().replace(old, new))
    assert project.jobs() == sorted(on_shards("compute_heatmaps mine", *SEA) + SCORING)


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    for name in ("seann", "rules", "scripts", "envs", "profiles"):
        shutil.copytree(ROOT / name, folder / name, copy_function=shutil.copy, ignore=lambda *_: ["__pycache__"])
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.mark.slow
def test_a_fresh_checkout_and_a_registered_metric_redo_nothing_but_an_edited_module_does(project, checkout):
    def append(module, line):
        with (checkout / "seann" / module).open("a") as file:
            file.write(f"{line}\n")

    moved = Project(project.folder, checkout / "Snakefile")
    append("plugins/catalogue.py", 'BUILT_IN["metrics"] |= _metrics("shape", "evenness")')
    append("plugins/scales.py", 'SCALES["evenness"] = Scale("lower")')
    assert [job for job in moved.jobs() if job not in RESULTS] == []
    for module, expected in (("metrics/removal.py", SCORING), ("submodular/objective.py", on_shards(*SEA) + SCORING)):
        append(module, "EDITED = True")
        assert moved.jobs() == sorted(expected)


@pytest.mark.slow
def test_a_plugin_that_calls_the_solver_is_redone_with_it(project, checkout):
    moved = Project(project.folder, checkout / "Snakefile").configure(ensembles={})
    moved.edit("mine.py", "x_in.abs() ** POWER", "seann.ensemble(x_in.abs())[:, None]")
    before = re.findall(r"heatmaps/mine-[\w-]+", moved.run("-n", "heatmaps"))
    with (checkout / "seann/submodular/objective.py").open("a") as file:
        file.write("EDITED = True\n")
    assert before and set(before).isdisjoint(re.findall(r"heatmaps/mine-[\w-]+", moved.run("-n", "heatmaps")))


def test_forcing_a_rule_redoes_what_follows(finished):
    assert finished.jobs("--forcerun", "train_dsfs") == sorted(on_shards(*SEA[1:]) + SCORING)
    assert finished.jobs("--forceall") == sorted(["prepare_data", *FROM_MODEL])


def test_an_edited_model_redoes_all_whatever_its_file_is_called(project):
    def classifier():
        return re.search(r"classifier/\w+", project.run("-n", "classifier"))[0]

    source = (project.folder / "net.py").rename(project.folder / "sklearn_like.py")
    project.configure(model={**CONFIG["model"], "factory": "sklearn_like.py:network"})
    before = classifier()
    source.write_text(source.read_text().replace("ReLU", "Tanh"))
    assert classifier() != before


def test_another_version_of_a_library_redoes_what_it_computed(project, tmp_path):
    (tmp_path / "site/captum-99.dist-info").mkdir(parents=True)
    (tmp_path / "site/captum-99.dist-info/METADATA").write_text("Name: captum\nVersion: 99\n")

    class Upgraded(Project):
        @property
        def environment(self):
            return super().environment | {"PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{ROOT}"}

    assert Upgraded(project.folder).jobs() == sorted(on_shards("compute_heatmaps ig", *SEA) + SCORING + AUDIT)
