"""Whole runs."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from workflow import CONFIG, ROOT, Project

import seann
from seann.modalities.image.pictures import read_picture
from seann.pipeline import study
from seann.plugins.loading import load
from seann.report import FIGURES, tables


def test_a_run_writes_its_results_and_says_where(finished):
    scores, summary = tables.read_csv(finished.results / "scores.csv"), pd.read_csv(finished.results / "summary.csv")
    assert list(scores) == ["sample", "method", "metric", "value"] and len(scores) == 6 * 3 * 2
    assert all((finished.folder / "photos" / sample).is_file() for sample in scores["sample"])
    means = scores.groupby(["method", "metric"])["value"].mean()
    np.testing.assert_allclose(summary.set_index(["method", "metric"])["mean"][means.index], means)
    assert summary.groupby("method")["rows"].first().to_dict() == {"ig": 8, "mine": 0, "sea": 8}
    assert all(
        (finished.results / "figures" / f"{name}.{kind}").stat().st_size for name in FIGURES for kind in ("png", "pdf")
    )
    assert "relevance_mass" in finished.output and str(finished.results / "report.html") in finished.output
    run = json.loads((finished.results / "run.json").read_text())
    assert run["devices"] == ["cpu"] and run["versions"]["torch"] and run["config"]["samples"] == 6
    assert run["read"]["classes"] == {"=a": 5, "b$": 5}
    assert finished.output.index("Read 10 samples") < finished.output.index("Forecast: about")
    assert len(finished.output.splitlines()) < 25 and "rule " not in finished.output
    assert run["model"]["held_out"] == 10 and list(finished.results.glob("runs/*.json"))


def test_the_api_and_the_pipeline_give_the_same_maps_and_scores(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    model = load("net.py:network")()
    model.load_state_dict(torch.load("net.pt"))
    stored = seann.load_maps(finished.results, "sea")
    pixels = np.stack([read_picture(finished.folder / "photos" / sample) for sample in stored])
    x = torch.tensor(pixels).permute(0, 3, 1, 2) / 255
    maps = seann.SEANN(model, CONFIG["explainers"], grid=(4, 6)).attribute(x)
    np.testing.assert_allclose(maps[:, 0], np.stack(list(stored.values())), atol=1e-6)
    expected = finished.scores().query("method == 'sea' and metric == 'deletion'")["value"]
    np.testing.assert_allclose(
        seann.evaluate(model, x, {"sea": maps}, metrics=["deletion"], grid=(4, 6))["value"], expected, atol=1e-6
    )


def test_scores_do_not_depend_on_cores_or_shard_size(finished, project):
    shutil.rmtree(project.results)
    project.configure(shard_size=5).run("metrics", "--cores", "1", "--forcerun", "cut_shard")  # also rule by rule
    pd.testing.assert_frame_equal(project.scores(), finished.scores(), atol=1e-6)


@pytest.mark.slow
def test_a_selection_may_leave_a_shard_empty(project):
    project.configure(select="wrong", samples="all", shard_size=7).run()
    accuracy = json.loads((project.results / "run.json").read_text())["model"]["accuracy"]
    assert project.scores()["sample"].nunique() == round(10 * (1 - accuracy)) < 7


def test_names_stay_text_and_the_report_needs_no_network(finished):
    assert finished.scores()["sample"].str.startswith("'-").all()
    page = (finished.results / "report.html").read_text()
    assert "<b>.png" not in page and not re.search(r"""(src|href)=["']?(https?:)?//""", page)
    samples = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])["gallery"]["samples"]
    assert len(samples) == 6 and all(sample["id"].endswith("<b>.png") for sample in samples)


def test_a_damaged_artifact_is_named_and_rebuilt(finished, project):
    (damaged,) = project.results.glob("heatmaps/ig-*/4-6-*.npz")
    content = bytearray(damaged.read_bytes())
    content[content.index(b"values.npy") + 200] ^= 1
    damaged.write_bytes(content)
    project.configure(metrics={**CONFIG["metrics"], "complexity": {}})
    assert f"{damaged.relative_to(project.folder)} is damaged" in project.run("metrics", succeeds=False)
    damaged.unlink()
    project.run("metrics")
    assert project.scores().query("metric != 'complexity'").reset_index(drop=True).equals(finished.scores())


def test_a_jobs_error_reaches_the_terminal(project):
    plugin = project.folder / "mine.py"
    plugin.write_text(plugin.read_text().replace("0.1", "torch.nan"))
    assert re.search(r"explainers.mine: maps hold NaN or infinity for sample -\d", project.run(succeeds=False))


def test_a_bad_config_stops_a_dry_run(project):
    project.configure(ensembles={"sea": {**CONFIG["ensembles"]["sea"], "params": {"epocs": 9}}})
    assert re.search("ensembles.sea: epocs", project.run("-n", succeeds=False))


@pytest.mark.slow
def test_the_workflow_works_as_a_module(finished, project):
    (project.folder / "Snakefile").write_text(
        f"module seann:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {CONFIG!r}\n    prefix: 'inner'\n\n"
        "use rule * from seann as seann_*\n"
    )
    (project.folder / "inner").mkdir()
    (project.folder / "results").rename(project.folder / "inner/results")
    (project.folder / "inner/results/t/scores.csv").write_text("outdated")
    command = [sys.executable, "-m", "snakemake", "seann_metrics", "--cores", "1"]
    outputs = [
        subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=True).stderr for _ in "12"
    ]
    assert (
        "seann_publish_tables" in outputs[0]
        and "seann_score_shard" not in outputs[0]
        and "Nothing to be done" in outputs[1]
    )
    assert pd.read_csv(project.folder / "inner/results/t/scores.csv").equals(finished.scores())


@pytest.mark.slow
def test_a_spreadsheets_table_scores_as_the_clean_one_and_an_edit_redoes_it(tmp_path):
    table = pd.read_csv(ROOT / "resources/penguins.csv")
    table.to_csv(tmp_path / "table.csv", index=False)
    project = Project(tmp_path).configure(
        name="t",
        samples=12,
        data={"kind": "table", "path": "table.csv", "target_col": "body_mass_g", "task": "regression"},
        model={"kind": "sklearn", "name": "sklearn.ensemble.RandomForestRegressor", "params": {"n_estimators": 5}},
        explainers={"ablation": {"class": "FeatureAblation"}},
        ensembles={"probed": {"class": "ProbedSEA", "of": ["ablation"]}},
    )
    project.run()
    clean = project.scores()
    assert json.loads((project.results / "run.json").read_text())["model"]["r2"] > 0.7
    assert {values.shape for values in seann.load_maps(project.results, "probed").values()} == {(7,)}
    table.to_csv(tmp_path / "table.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    assert {"prepare_data", "prepare_classifier", "score_shard all 0-12"} < set(project.jobs())
    project.run("metrics")
    assert project.scores().equals(clean)


@pytest.mark.parametrize("config", sorted(path.name for path in ROOT.glob("configs/*.yaml")))
def test_shipped_configs_are_valid(config):
    assert study.from_file(ROOT / "configs" / config).name == config.removesuffix(".yaml")


AWKWARD = """
import torch
from torch import nn

class Network(nn.Sequential):
    def forward(self, x):
        logits = super().forward((255 * x).long() / 255)
        return logits.where(x[:, :, 0, 0].mean(1, True) < 1, torch.nan)  # for a picture whose first pixel is white

def network():
    return Network(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(16, 2))
"""


def test_a_cut_gradient_and_a_nan_neither_stop_a_run_nor_go_unsaid(project):
    (project.folder / "net.py").write_text(AWKWARD)
    spoilt = sorted(project.folder.glob("photos/*.png"))[4]
    Image.new("RGB", (24, 16), "white").save(spoilt)
    assert re.search("explainers.ig: needs gradients.*cast to integers", project.run("-n", succeeds=False))
    config = {key: value for key, value in CONFIG.items() if key not in ("explainers", "ensembles")}
    (project.folder / "config.yaml").unlink()
    output = project.configure(**config | {"samples": "all", "shard_size": 10}).run()
    scores = tables.read_csv(project.results / "scores.csv")
    assert scores["method"].unique().tolist() == ["ablation", "occlusion", "random", "sea", "probed", "mean"]
    assert scores["sample"].nunique() == 9 and scores["value"][scores["method"] == "sea"].notna().all()
    assert re.search(f"Samples left out: 1, .*{re.escape(spoilt.name)}", output) and "blank maps" in output
    assert "No method uses the model's gradient" in (project.results / "report.html").read_text()


@pytest.mark.slow
def test_a_sample_whose_gradient_fails_is_left_out_for_every_method(project):
    net = AWKWARD.replace("(255 * x).long() / 255", "(1e-3 + x) * (1 - x[..., :1, :1].mean(1, True)).sqrt()").replace(
        "< 1", "< 2"
    )
    (project.folder / "net.py").write_text(net)
    spoilt = sorted(project.folder.glob("photos/*.png"))[4]
    Image.new("RGB", (24, 16), "white").save(spoilt)
    explainers = {"ig": {"class": "Saliency"}, "mine": {"class": "Random"}}
    project.configure(samples="all", shard_size=10, explainers=explainers).run()
    scores = tables.read_csv(project.results / "scores.csv")
    assert scores["value"].isna().equals(scores["sample"] == spoilt.name)
    assert f"{spoilt.name!r} (ig)" in (project.results / "summary.txt").read_text()
    assert len(seann.load_maps(project.results, "sea")) == 9
