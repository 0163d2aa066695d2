"""Exactly which jobs run after each kind of change."""

import os
import re
import shutil

import pytest
from workflow import CONFIG, RESULTS, ROOT, Project, on_shards, picture

SEA = ["threshold_heatmaps top", "train_dsfs sea", "attribute_gains sea"]
SCORING = on_shards("score_shard all") + RESULTS
FROM_MODEL = [
    "prepare_classifier",
    *on_shards("cut_shard", "compute_heatmaps ig", "compute_heatmaps mine", *SEA),
    *SCORING,
]


def test_a_second_run_a_touch_and_a_copy_redo_nothing(finished, project):
    assert finished.jobs() == project.jobs() == []
    for path in sorted(project.folder.rglob("*"), reverse=True):
        path.touch()
    (project.folder / "mine.py").write_text('"""New words."""\n' + (project.folder / "mine.py").read_text() + "# too\n")
    assert project.jobs() == []


def test_a_new_metric_scores_only_and_going_back_restores_the_old_results(finished, project):
    project.configure(metrics={**CONFIG["metrics"], "sparseness": {}})
    assert project.jobs() == sorted(SCORING)
    project.run("metrics")
    logs = "".join(path.read_text() for path in project.results.glob("logs/metrics/*/0-4.log"))
    assert "{'ig': ['sparseness'], 'mine': ['sparseness'], 'sea': ['sparseness']}" in logs
    project.configure(metrics=CONFIG["metrics"])
    assert project.jobs("results/t/scores.csv") == ["summarise"]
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
    assert project.configure(figures={"gallery": 2}).jobs() == ["draw_figures", "write_report"]


def test_more_samples_keep_the_full_shards(project):
    stages = ["cut_shard", "compute_heatmaps ig", "compute_heatmaps mine", *SEA, "score_shard all"]
    assert project.configure(samples="all").jobs() == sorted(on_shards(*stages, shards=("4-8", "8-10")) + RESULTS)


def test_an_edited_image_redoes_all_even_with_an_older_date(project):
    assert project.jobs() == []
    path = next(project.folder.glob("photos/*.png"))
    picture(99).save(path)
    os.utime(path, (0, 0))
    assert project.jobs() == sorted(["prepare_data", *FROM_MODEL])


def test_edited_weights_keep_the_data(project):
    import torch

    torch.save({k: 2 * v for k, v in torch.load(project.folder / "net.pt").items()}, project.folder / "net.pt")
    assert project.jobs() == sorted(FROM_MODEL)


@pytest.mark.parametrize(("name", "old", "new"), [("mine.py", "0.1", "0.2"), ("helper.py", "2", "3")])
def test_an_edited_plugin_or_its_helper_redoes_what_depends_on_it(project, name, old, new):
    (project.folder / name).write_text((project.folder / name).read_text().replace(old, new))
    assert project.jobs() == sorted(on_shards("compute_heatmaps mine", *SEA) + SCORING)


def test_a_fresh_checkout_redoes_nothing_until_a_module_is_edited(project, tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("seann", "rules", "scripts", "envs", "profiles"):
        shutil.copytree(ROOT / name, checkout / name, copy_function=shutil.copy, ignore=lambda *_: ["__pycache__"])
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, checkout)
    moved = Project(project.folder, checkout / "Snakefile")
    assert moved.jobs() == []
    for module, expected in (("metrics/removal.py", SCORING), ("submodular/objective.py", on_shards(*SEA) + SCORING)):
        with (checkout / "seann" / module).open("a") as file:
            file.write("EDITED = True\n")
        assert moved.jobs() == sorted(expected)


def test_forcing_a_rule_redoes_what_follows(finished):
    assert finished.jobs("--forcerun", "train_dsfs") == sorted(on_shards(*SEA[1:]) + SCORING)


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

    assert Upgraded(project.folder).jobs() == sorted(on_shards("compute_heatmaps ig", *SEA) + SCORING)
