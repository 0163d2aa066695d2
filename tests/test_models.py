"""The classifier and sample stages, called as their rules call them."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from workflow import ROOT, picture

from seann import InputError, store
from seann.config import NamedModel
from seann.data.pictures import View
from seann.models import architectures
from seann.models.classes import match
from seann.models.preprocessing import preprocessing
from seann.steps import classifier, data, samples
from seann.steps.runtime import open_shard
from seann.steps.weights import read_state, write_state

PENGUINS = {
    "kind": "table",
    "path": str(ROOT / "resources/penguins.csv"),
    "target_col": "species",
    "task": "classification",
}


class Stages:
    def __init__(self, folder, source, model):
        self.files = {
            "dataset": str(folder / "data.npz"),
            "classifier": str(folder / "classifier/key/model.safetensors"),
        }
        self.predictions, self.samples = str(folder / "predictions.npz"), str(folder / "samples.npz")
        self.run = {"model": model, "root": source["path"]}
        self.run |= {"seed": 0, "rows": None, "device": "cpu"}
        data.prepare(self.files["dataset"], [], source, 0.25, 0)
        own = {"kind": source["kind"], "task": source.get("task", "classification")}
        classifier.prepare(**self.files, **self.run, **own, pretrained=[], predictions=self.predictions)
        self.quality = json.loads(str(store.Artifact(self.predictions)["quality"]))

    def shard(self, select="all", target="predicted"):
        samples.cut(
            self.files["dataset"], self.predictions, self.samples, [0, 500], select, target, 4, self.run["root"], 0
        )
        return open_shard(self.samples, **self.files, **self.run)


@pytest.fixture
def colours(tmp_path):
    """Red and blue noise, in class folders."""
    for index in range(24):
        name = ("blue", "red")[index % 2]
        (tmp_path / "photos" / name).mkdir(parents=True, exist_ok=True)
        Image.blend(picture(index, (40, 40)), Image.new("RGB", (40, 40), name), 0.6).save(
            tmp_path / f"photos/{name}/{index}.png"
        )
    return {"kind": "images", "path": str(tmp_path / "photos")}


@pytest.mark.parametrize(
    ("kind", "name", "train"), [("timm", "test_resnet", "head"), ("torchvision", "shufflenet_v2_x0_5", "all")]
)
def test_a_named_model_learns_new_classes_from_a_weights_file(tmp_path, colours, kind, name, train):
    model = {
        "kind": kind,
        "name": name,
        "size": 32,
        "train": train,
        "epochs": 40,
        "batch_size": 9,
        "learning_rate": 0.003,
    }
    state = architectures.named(NamedModel(**model), pretrained=False).state_dict()
    torch.save({"state_dict": {f"module.{key}": value for key, value in state.items()}}, tmp_path / "w.pt")
    stages = Stages(tmp_path, colours, {**model, "weights": str(tmp_path / "w.pt")})
    shard = stages.shard(target="true")
    assert stages.quality["accuracy"] == 1 and torch.equal(shard.model(shard.inputs).argmax(1), shard.labels)
    first = next(iter(state))
    assert torch.equal(read_state(stages.files["classifier"])[first], state[first]) == (train == "head")


def test_labels_that_do_not_match_the_outputs_are_an_error(tmp_path, colours):
    model = {"kind": "timm", "name": "test_resnet", "size": 32}
    write_state(str(tmp_path / "w.safetensors"), architectures.named(NamedModel(**model), False).state_dict())
    with pytest.raises(InputError, match="2 classes don't match the model's 1000 outputs"):
        Stages(tmp_path, colours, {**model, "weights": str(tmp_path / "w.safetensors")})


def test_published_imagenet_weights_know_their_classes():
    model = NamedModel(kind="timm", name="resnet18")
    for classes in (["1", "007"], ["n01443537", "n01514668"], ["goldfish", "cock"]):
        names, outputs = match(classes, model, 1000)
        assert names[1] == "goldfish" and outputs.tolist() == [1, 7, -1]
    with pytest.raises(InputError, match="the label '1000' is none of the model's 1000 outputs"):
        match(["1000"], model, 1000)


def test_a_pickled_model_is_not_loaded(tmp_path):
    torch.save(torch.nn.Linear(1, 1), tmp_path / "w.pt")
    with pytest.raises(InputError, match=r"w\.pt: this is not a plain state dict"):
        architectures.read_weights(str(tmp_path / "w.pt"))


@pytest.mark.parametrize("size", [(333, 500), (640, 427)])
@pytest.mark.parametrize(("kind", "name"), [("timm", "resnet18.a1_in1k"), ("torchvision", "vgg11")])
def test_preprocessing_equals_the_librarys_own(kind, name, size):
    import timm

    model = NamedModel(kind=kind, name=name)
    if kind == "timm":
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(timm.create_model(name)))
    else:
        transform = architectures.torchvision_weights(name).transforms()
    view = View(**preprocessing(model, "images"))
    np.testing.assert_allclose(view.inputs(view.pixels(picture(0, size))), transform(picture(0, size)), atol=1e-5)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "names",
    [
        None,
        ("sklearn.linear_model.LogisticRegression", "sklearn.linear_model.Ridge"),
        ("sklearn.tree.DecisionTreeClassifier", "sklearn.tree.DecisionTreeRegressor"),
        ("sklearn.ensemble.HistGradientBoostingClassifier", "sklearn.ensemble.GradientBoostingRegressor"),
        ("sklearn.svm.LinearSVC", "sklearn.neighbors.KNeighborsRegressor"),
        ("xgboost.XGBClassifier", "xgboost.XGBRegressor"),
    ],
)
def test_table_models_learn_and_come_back_from_their_file(tmp_path, task, names):
    regression = task == "regression"
    model = {"kind": "sklearn", "name": names[regression]} if names else {"kind": "mlp"}
    stages = Stages(
        tmp_path, {**PENGUINS, "task": task, "target_col": "body_mass_g" if regression else "species"}, model
    )
    assert stages.quality["r2" if regression else "accuracy"] > (0.6 if regression else 0.9)
    shard = stages.shard()
    logits = shard.model(shard.inputs)
    expected = store.Artifact(stages.samples)["predicted"]
    np.testing.assert_allclose(logits[:, 0] if regression else logits.argmax(1), expected, rtol=1e-5)
    inputs, labels = shard.context.training_data(20)
    assert inputs.shape == (20, shard.inputs.shape[1]) and len(labels) == 20


def test_selection_and_targets(tmp_path):
    stages = Stages(
        tmp_path,
        PENGUINS,
        {"kind": "sklearn", "name": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 1}},
    )
    every, right, wrong = (stages.shard(select, "true") for select in ("all", "correct", "wrong"))
    assert sorted(right.ids + wrong.ids) == sorted(every.ids)
    assert (right.model.targets(right.inputs) == right.labels).all() and (
        wrong.model.targets(wrong.inputs) != wrong.labels
    ).all()
    assert set(stages.shard(target="gentoo").labels.tolist()) == set(stages.shard(target=2).labels.tolist()) == {2}
    with pytest.raises(InputError, match="target: no class 'Gento'"):
        stages.shard(target="Gento")


def test_retraining_gives_the_same_weights_and_other_weights_drop_what_the_old_ones_made(tmp_path):
    Stages(tmp_path, PENGUINS, {"kind": "mlp", "epochs": 2})
    derived = tmp_path / "heatmaps/ig-key-123"
    derived.mkdir(parents=True)
    Stages(tmp_path, PENGUINS, {"kind": "mlp", "epochs": 2})
    assert derived.exists()
    Stages(tmp_path, PENGUINS, {"kind": "mlp", "epochs": 3})
    assert not derived.exists()
