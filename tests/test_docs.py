"""The docs' examples run, and their reference matches the code."""

import re

import numpy as np
import pytest
import tiny
import yaml
from pydantic import BaseModel
from workflow import ROOT, Project, picture, resolve

from benchmarks import published
from seann.config import sections as config
from seann.config.claims import Claim
from seann.modalities import MODALITIES
from seann.pipeline import preflight
from seann.pipeline.config import Config
from seann.pipeline.study import Design
from seann.plugins.catalogue import BUILT_IN
from seann.plugins.loading import load
from seann.submodular.settings import Settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.S)


def save_files(name, folder):
    """Write each Python example that starts with a file's name to that file."""
    for code in blocks(name, "python"):
        if header := re.match(r"# (\w+\.py)\n", code):
            (folder / header[1]).write_text(code)


@pytest.mark.parametrize("name", ["README.md", "docs/api.md"])
def test_api_examples(name, cnn, images, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    picture(0).save("coffee.jpg")
    scope, offline = {"model": cnn, "images": images}, tiny.picture_classifier(tmp_path, "resnet")
    for code in blocks(name, "python"):
        exec(code.replace("resnet18.a1_in1k", offline), scope)
    assert scope["maps"].shape == images.shape and scope["scores"]["value"].notna().any()


def test_the_conda_environment_has_the_tested_versions():
    tested = (ROOT / "envs/constraints.txt").read_text().split()
    listed = yaml.safe_load((ROOT / "envs/seann.yaml").read_text())["dependencies"][-1]["pip"]
    assert len(listed) > 20 and set(listed) <= set(tested)


def test_plugin_examples(tmp_path):
    save_files("docs/plugins.md", tmp_path)
    sections = {"explainers": {}, "ensembles": {}, "metrics": {}}
    for text in blocks("docs/plugins.md", "yaml"):
        for key, entries in yaml.safe_load(text).items():
            sections[key] |= entries
    maps = np.random.default_rng(0).random((344, 7))
    np.savez(tmp_path / "their_maps.npz", **{str(row): values for row, values in enumerate(maps)})
    data = yaml.safe_load(page("configs/penguins.yaml"))["data"]
    project = Project(tmp_path).configure(name="t", samples=5, data=data, **sections)
    project.run("metrics")
    scores = project.scores().set_index(["method", "metric", "sample"])["value"].sort_index()
    assert scores.drop("theirs").drop("largest").notna().all() and scores["theirs", "steadiness"].isna().all()
    share = scores["theirs", "top_share"]
    np.testing.assert_allclose(share, np.sort(maps[share.index])[:, -2:].sum(1) / maps[share.index].sum(1), rtol=1e-6)


def test_the_how_to_for_own_images(tmp_path):
    import torch
    from safetensors.torch import save_file

    save_files("docs/images.md", tmp_path)
    given = yaml.safe_load(blocks("docs/images.md", "yaml")[0])
    for index, name in enumerate(["cat/1.jpg", "dog/1.jpg"]):
        (tmp_path / given["data"]["path"] / name).parent.mkdir(parents=True)
        picture(index, (60, 40)).save(tmp_path / given["data"]["path"] / name)
    torch.manual_seed(0)
    save_file(load(str(tmp_path / given["model"]["factory"]))().state_dict(), tmp_path / given["model"]["weights"])
    project = Project(tmp_path, is_warm=False).configure(**given | {"name": "t"})
    project.run()
    assert set(project.scores()["sample"]) == {"cat/1.jpg", "dog/1.jpg"} and "probed" in set(project.scores()["method"])


def test_the_how_to_for_arrays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("motions.npz", inputs=np.random.default_rng(0).random((10, 12, 5000)), labels=["walk", "run"] * 5)
    checked = preflight.check(resolve(yaml.safe_load(blocks("docs/arrays.md", "yaml")[0])))
    assert checked.features.shape == (12, 65) and list(checked.config.metrics) == [
        "deletion",
        "insertion",
        "deletion_blur",
        "sparseness",
    ]


def test_the_tutorials_configs():
    first, marker = map(yaml.safe_load, blocks("docs/tutorial.md", "yaml"))
    assert preflight.check(resolve(first | marker)).answer.read["samples"] == 12_000


def test_the_config_reference_has_every_key_and_no_other():
    sections = [value for value in vars(config).values() if isinstance(value, type) and issubclass(value, BaseModel)]
    sections += [Config, Design, Claim, *(section for modality in MODALITIES for section in modality.sections)]
    keys = {field.alias or name for section in sections for name, field in section.model_fields.items()}
    reference = page("docs/config.md").partition("## Top level")[2].partition("## Limits")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", reference, re.M)) == keys | {"from"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("docs/method.md", Settings.model_fields),
        ("docs/metrics.md", BUILT_IN["metrics"]),
        ("docs/explainers.md", [*BUILT_IN["explainers"], *BUILT_IN["ensembles"]]),
        ("docs/architecture.md", re.findall(r"^rule (\w+):", "".join(map(page, ROOT.glob("rules/*.smk"))), re.M)),
    ],
)
def test_every_built_in_is_documented(name, words):
    assert [word for word in words if not re.search(rf"\b{word}\b", page(name))] == []


@pytest.mark.parametrize(
    ("name", "start"),
    [("docs/reproduction.md", "#"), ("docs/method.md", "## Thresholds"), ("docs/tables.md", "## Scores")],
)
def test_the_tables_of_results_are_those_that_the_published_files_give(name, start, monkeypatch):
    monkeypatch.chdir(ROOT)
    given = "\n".join(table for own in published.names() for table in published.tables(own).values())
    section = re.split("## How files|## Departures", page(name).partition(start)[2])[0]
    rows = re.findall(r"^\|.*(?:\d\.\d|\| \*\*[a-z]).*$", section, re.M)
    assert len(rows) > 3 and [row for row in rows if not row.endswith(tuple(given.splitlines()))] == []


# Each headline's words, and for each figure in them its page, the start of its table's row, and its column.
HEADLINES = {
    "deletion score is {:.2f}, against {:.2f} for": [("reproduction", "sea_published", 3), ("reproduction", "mean", 3)],
    "is {:.2f} times Grad-CAM's on ResNet-18": [("probing", "ResNet-18 | 48 | Grad-CAM", 4)],
    "{:.2f} times on ResNet-50": [("probing", "ResNet-50 | 24 | Grad-CAM", 4)],
    "{:.2f} times on ViT-B/16": [("probing", "ViT-B/16 | 12 | Grad-CAM", 4)],
    "{:.0f} to {:.0f} gradients": [("probing", "ResNet-18 | 48", 2), ("probing", "ViT-B/16 | 12", 2)],
    "{:.0f} times as fast as SHAP's, with an error of {}% against its {}%": [
        ("tables", "adult, 14 columns", column) for column in (6, 5, 3)
    ],
    "at 24 calls, all copies of the evidence rank first in {:.0f} of {:.0f} problems, against {:.0f}": [
        ("redundancy", f"copies | 21 | {method}, 24", column)
        for method, column in (("DSF", 3), ("DSF", 1), ("lasso", 3))
    ],
    "{:.0f} times as fast as Quantus": [("speed", "Six methods on five metrics", 4)],
}


def figure_in(name, row, column):
    line = next(line for line in page(f"docs/{name}.md").splitlines() if line.startswith(f"| {row} |"))
    return float(re.search(r"[\d.]+", line.split("|")[column + 1])[0])


def test_each_of_the_readmes_figures_is_from_a_table_of_results():
    rest = " ".join(page("README.md").partition("## Results")[2].partition("## Limits")[0].split())
    for words, places in HEADLINES.items():
        headline = words.format(*(figure_in(*place) for place in places))
        assert headline in rest
        rest = rest.replace(headline, "")
    assert not re.search(r"\s\d", rest)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page(path))
    assert [target for target in targets if not (path.parent / target).exists()] == []
