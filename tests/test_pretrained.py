"""Published models by name, and the example notebook: `make test-slow`. These download from Hugging Face."""

import re

import nbformat
import pytest
import transformers
from nbclient import NotebookClient
from PIL import Image
from sklearn.datasets import load_sample_image
from workflow import ROOT, Project, command

import seann
from seann import store

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_the_call_the_command_and_a_config_give_the_pipelines_probability(name, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(load_sample_image("china.jpg")).save(photo := tmp_path / "photos/china.png")
    best = transformers.pipeline("image-classification", name)(str(photo))[0]
    command("explain", photo, "--model", name, "--budget", 16, "--output", tmp_path / "found.npz")
    for (found,) in (
        seann.explain(name, photo, method="LayerGradCam"),
        seann.load_explanations(tmp_path / "found.npz"),
    ):
        assert (found.target, found.probability) == (best["label"], pytest.approx(best["score"], abs=1e-5))
    methods = {"explainers": {"cam": {"class": "LayerGradCam"}}, "ensembles": {}}
    config = {"data": {"kind": "images", "path": "photos"}, "model": {"kind": "huggingface", "name": name}, **methods}
    Project(tmp_path).configure(name="t", metrics={"deletion": {"params": {"steps": 2}}}, **config).run("metrics")
    scores = store.Artifact(next(tmp_path.glob("results/t/metrics/*/*.npz")))
    assert next(scores[key] for key in scores if key.endswith(".curve"))[0, 0] == pytest.approx(best["score"], abs=1e-5)


def test_the_example_notebook_shows_its_results():
    notebook = NotebookClient(nbformat.read(ROOT / "examples/explain.ipynb", 4)).execute()
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    pages = "".join(data.get("text/html", "") for data in shown)
    assert pages.count("<img") == 2 and "wonderful</span>" in pages and any("image/png" in data for data in shown)


@pytest.mark.parametrize("page", ["text.md", "redundancy.md"])
def test_the_docs_examples_on_text(page):
    scope = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S):
        exec(code, scope)
    found = scope["answer"] if "answer" in scope else scope["found"][0]
    assert re.search("Eiffel|wonderful", found.features[found.values.argmax()])
