"""The classifier and sample stages, called as their rules call them."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from workflow import ROOT, picture

import seann
from seann import InputError, store
from seann.config.sections import NamedModel
from seann.modalities.image.cropping import Cropping
from seann.modalities.image.preprocessing import preprocessing
from seann.models import architectures
from seann.models.classes import chosen_output, match
from seann.models.outputs import Reading
from seann.pipeline.steps import classifier, data, samples
from seann.pipeline.steps.runtime import open_shard
from seann.pipeline.steps.settings import DataSettings, ModelSettings, ShardSettings
from seann.pipeline.steps.weights import read_state, write_state
from seann.plugins.loading import load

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
        self.settings = ModelSettings(data=source, model=model, seed=0, rows=None, device="cpu")
        data.prepare(self.files["dataset"], [], [], DataSettings(data=source, seed=0, test_share=0.25))
        classifier.prepare(**self.files, pretrained=[], predictions=self.predictions, settings=self.settings)
        self.quality = json.loads(str(store.Artifact(self.predictions)["quality"]))

    def shard(self, select="all", target="predicted"):
        choice = {"select": select, "target": target, "features": {"grid": 4}, "places": range(500)}
        settings = ShardSettings(data=self.settings.data, seed=0, **choice)
        samples.cut(self.files["dataset"], self.predictions, self.samples, settings)
        training = [self.files["dataset"]] if self.quality["trained_on"] else []
        model, context, own = open_shard(self.samples, [self.files["classifier"]], training, self.settings)
        return SimpleNamespace(model=model, context=context, **own._asdict())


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
    view = Cropping(**preprocessing(model, 3, 224))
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


def test_retraining_gives_the_same_weights(tmp_path):
    first, second = (Stages(tmp_path / name, PENGUINS, {"kind": "mlp", "epochs": 2}) for name in "ab")
    torch.testing.assert_close(*(read_state(own.files["classifier"]) for own in (first, second)), rtol=0, atol=0)


NETWORKS = """
import torch
from torch import nn

class HeadFirst(nn.Module):
    def __init__(self, outputs=1, ending=None, bias=True):
        super().__init__()
        self.head, self.body = nn.Linear(32, outputs, bias), nn.Sequential(nn.Linear(3, 32), nn.ReLU())
        self.ending = getattr(nn, ending or "Identity")()

    def forward(self, x):
        return self.ending(self.head(self.body(x)))

class WideAndDeep(HeadFirst):
    def __init__(self, outputs=1, share=1):
        super().__init__(outputs)
        self.wide, self.share = nn.Linear(3, outputs), share

    def forward(self, x):
        return self.share * (self.wide(x) + super().forward(x))

class Squeezed(HeadFirst):
    def forward(self, x):
        return super().forward(x).squeeze()

def lazy():
    return nn.Sequential(nn.LazyLinear(32), nn.ReLU(), nn.Linear(32, 7))
"""


@pytest.fixture
def sums(tmp_path, monkeypatch):
    """A table of three columns, with two numbers and two labels that follow from them."""
    a, b, c = np.random.default_rng(0).normal(size=(3, 400))
    targets = {"y": 20 + 3 * a - b, "z": 5000 * c, "p": 1 * (a > 0), "q": np.where(b > 0, "yes", "no")}
    pd.DataFrame({"a": a, "b": b, "c": c, **targets}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "nets.py").write_text(NETWORKS)
    monkeypatch.chdir(tmp_path)

    def source(target_col, task):
        others = [name for name in targets if name not in target_col]
        return {"kind": "table", "path": "t.csv", "target_col": target_col, "task": task, "cols_to_delete": others}

    return source


def custom(factory, train="all", **more):
    return {"kind": "custom", "factory": f"nets.py:{factory}", "train": train, **more}


@pytest.mark.parametrize(
    "model",
    [
        custom("HeadFirst"),
        custom("HeadFirst", params={"bias": False}, learning_rate=0.05),
        custom("HeadFirst", params={"ending": "Softplus"}, learning_rate=0.05),
        custom("HeadFirst", params={"outputs": 5}),
        custom("WideAndDeep"),
        custom("WideAndDeep", params={"share": 0.5, "outputs": 4}),
        custom("Squeezed"),
        custom("lazy"),
    ],
)
def test_a_regressor_learns_whatever_its_last_declared_layer_is(tmp_path, sums, model):
    stages = Stages(tmp_path, sums("y", "regression"), model)
    shard = stages.shard()
    assert stages.quality["r2"] > 0.95
    np.testing.assert_allclose(shard.model(shard.inputs)[:, 0], store.Artifact(stages.samples)["predicted"], rtol=1e-5)


def with_weights(factory, **params):
    torch.save(load(f"nets.py:{factory}")(**params).state_dict(), "w.pt")
    return custom(factory, "head", weights="w.pt", params=params)


@pytest.mark.parametrize(("factory", "params"), [("HeadFirst", {}), ("WideAndDeep", {"share": 0.5, "outputs": 4})])
@pytest.mark.parametrize(
    ("columns", "task"), [("y", "regression"), ("yz", "regression"), ("p", "classification"), ("pq", "multilabel")]
)
def test_new_heads_fit_every_task(tmp_path, sums, factory, params, columns, task):
    quality = Stages(tmp_path, sums(list(columns), task), with_weights(factory, **params)).quality
    assert quality.get("r2", quality.get("accuracy")) > 0.85


def test_a_head_before_a_non_linearity_is_refused(tmp_path, sums):
    with pytest.raises(InputError, match="isn't linear in its last layer"):
        Stages(tmp_path, sums("y", "regression"), with_weights("HeadFirst", ending="ReLU"))


FOREST = "sklearn.ensemble.RandomForest"


@pytest.mark.parametrize(
    ("columns", "task", "model"),
    [
        ("yz", "regression", {"kind": "mlp"}),
        ("yz", "regression", {"kind": "sklearn", "name": "sklearn.linear_model.Ridge"}),
        ("pq", "multilabel", {"kind": "mlp"}),
        ("pq", "multilabel", custom("HeadFirst", params={"outputs": 2, "ending": "Sigmoid"})),
        ("pq", "multilabel", {"kind": "sklearn", "name": f"{FOREST}Classifier", "params": {"n_estimators": 9}}),
    ],
)
def test_several_targets_and_the_choice_of_one(tmp_path, sums, columns, task, model):
    stages = Stages(tmp_path, sums(list(columns), task), model)
    assert stages.quality.get("r2", stages.quality.get("accuracy")) > 0.9 and stages.quality["check"]["task"] == task
    for name, column in zip(columns, (0, 2 if task == "regression" else 1), strict=True):
        shard = stages.shard(target=name)
        maps = seann.CaptumExplainer(shard.model, None, "FeatureAblation").explain(shard.inputs, label=shard.labels)
        assert maps.abs().mean(0).argmax() == column
    with pytest.raises(InputError, match=r"target: .*name the o"):
        stages.shard(target="predicted" if task == "regression" else "true")


@pytest.mark.parametrize(("columns", "task"), [(["blue", "red"], "multilabel"), ("blue", "regression")])
def test_a_list_of_pictures_has_labels_or_numbers_in_columns(tmp_path, colours, columns, task):
    paths = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("photos/*/*.png"))
    rows = {"path": paths, **{name: [int(name in path.parts) for path in paths] for name in ("blue", "red")}}
    pd.DataFrame(rows).to_csv(tmp_path / "list.csv", index=False)
    source = {"kind": "images", "path": str(tmp_path / "list.csv"), "task": task, "target_col": columns}
    model = {"kind": "timm", "name": "test_resnet", "size": 32, "train": "head", "weights": str(tmp_path / "w.pt")}
    torch.save(architectures.named(NamedModel(**model), False).state_dict(), model["weights"])
    quality = Stages(tmp_path, source, model).quality
    assert quality.get("r2", quality.get("accuracy")) > 0.9


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("vit_small_patch14_dinov2", {"img_size": 28, "depth": 1}),
        ("deit_tiny_distilled_patch16_224", {"img_size": 32, "depth": 1}),
        ("levit_128s", {"img_size": 64}),
    ],
)
def test_timms_unusual_heads_are_replaced(tmp_path, colours, name, params):
    model = {"kind": "timm", "name": name, "size": params["img_size"], "params": params, "train": "head"}
    torch.save(architectures.named(NamedModel(**model), False).state_dict(), tmp_path / "w.pt")
    shard = Stages(tmp_path, colours, {**model, "weights": str(tmp_path / "w.pt")}).shard(target="true")
    assert torch.equal(shard.model(shard.inputs).argmax(1), shard.labels) and shard.model.findings.outputs == 2


def test_a_users_own_googlenet_is_built_as_torchvision_builds_it(tmp_path):
    from torchvision.models import googlenet

    own, x = googlenet(init_weights=False, num_classes=1000).eval(), torch.randn(1, 3, 64, 64)
    ours = architectures.build(NamedModel(kind="torchvision", name="googlenet", weights="w.pt"), 0, own.state_dict())
    architectures.load_weights(ours, own.state_dict(), Reading(), x)
    assert torch.equal(ours.eval()(x), own(x))
    assert architectures.build(NamedModel(kind="torchvision", name="googlenet"), 0).transform_input


def test_every_kind_of_timms_preprocessing_is_its_own():
    import timm

    kinds = {}
    for name in timm.list_pretrained():
        own = timm.models.get_pretrained_cfg(name)
        kinds.setdefault((own.input_size, own.crop_pct, own.crop_mode, own.interpolation), name)
    assert any(mode == "border" for _, _, mode, _ in kinds) and any((crop or 0) > 1 for _, crop, _, _ in kinds)
    for name in kinds.values():
        transform = timm.data.create_transform(
            **timm.data.resolve_data_config(timm.models.get_pretrained_cfg(name).to_dict())
        )
        view = Cropping(**preprocessing(NamedModel(kind="timm", name=name), 3, 224))
        for given in (picture(0, (47, 90)), picture(1, (131, 60))):
            np.testing.assert_allclose(view.inputs(view.pixels(given)), transform(given), atol=1e-5, err_msg=name)


def test_a_name_that_two_classes_share_is_refused():
    model = NamedModel(kind="timm", name="resnet18")
    names = match([], model, 1000)[0]
    for name, places in (("crane", "134 and 517"), ("maillot", "638 and 639"), ("CARDIGAN", "264 and 474")):
        with pytest.raises(InputError, match=f"names the outputs {places}"):
            chosen_output(name, names, "classification", False)
    with pytest.raises(InputError, match="'crane' names the outputs 134 and 517"):
        match(["crane", "goldfish"], model, 1000)
    assert [chosen_output(name, names, "classification", False) for name in ("Cardigan", "cardigan", 517)] == [
        264,
        474,
        517,
    ]


def test_weights_load_into_a_network_that_asks_for_their_version():
    model = NamedModel(kind="torchvision", name="mnasnet0_5", weights="own")
    state, network = dict(architectures.named(model, False).state_dict()), architectures.named(model, False)
    architectures.load_weights(network, state, Reading(), torch.zeros(1, 3, 32, 32))
    assert torch.equal(network.layers[0].weight, state["layers.0.weight"])
