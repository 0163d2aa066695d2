"""Configs and plugins are refused before any job starts, by their key."""

from pathlib import Path

import pytest
import torch
import yaml
from captum import attr
from torch import nn
from workflow import ROOT, resolve

import seann
from seann.explainers.methods import Method
from seann.features.choice import space_for
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.pipeline import preflight
from seann.pipeline.config import Config
from seann.pipeline.study import from_file
from seann.plugins.loading import load

TABLE = {
    "kind": "table",
    "path": str(ROOT / "resources/penguins.csv"),
    "target_col": "species",
    "task": "classification",
}
FOREST = {"kind": "sklearn", "name": "sklearn.ensemble.RandomForestClassifier"}
PLUGINS = """
import torch
import seann

class Empty(seann.GeneralExplainer):
    pass

class Wrong(seann.GeneralExplainer):
    def explain(self, x_in, **kwargs):
        return torch.ones(len(x_in), 7)

class Careless(seann.GeneralExplainer):
    def init_explainer(self):
        self.started = getattr(self, "started", 0) + 1

    def explain(self, x_in, **kwargs):
        assert self.started == 1
        return x_in.mul_(torch.rand_like(x_in)) / x_in.norm()

class Metrics(seann.CustomMetric):
    def get_scalar(self, attributions, **kwargs):
        return attributions.mean()

    def get_many(self, attributions):
        return attributions

    def get_again(self, attributions, inputs, labels, explain, factor):
        return explain(factor * inputs).sum(1) / attributions.sum(1) + labels

    def get_inside(self, attributions, masks):
        return masks.sum()
"""


@pytest.fixture(autouse=True)
def plugin_file(tmp_path, monkeypatch):
    (tmp_path / "p.py").write_text(PLUGINS)
    monkeypatch.chdir(tmp_path)


def only(**entry):
    return {"explainers": {"e": {"class": entry.pop("name"), **entry}}, "ensembles": {}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sampels": 3}, "unknown key 'sampels'; did you mean 'samples'"),
        ({"samples": 0}, "samples"),
        ({"name": "../up"}, "name"),
        ({"grid": 300}, "grid: 90,000 cells is past the limit"),
        ({"data": {"kind": "images"}}, "data.images: give the `path`"),
        ({"data": {"kind": "images", "path": "nowhere"}}, r"data.path \(nowhere\): no such"),
        ({"model": {"kind": "custom", "factory": "p.py:f"}}, "give `weights`"),
        ({"model": {"kind": "timm", "name": "resnet19"}}, "model: timm has no model"),
        ({"model": {"kind": "mlp"}}, "model.kind"),
        ({"explainers": {"ig": {"class": "Saliency"}}}, "ensembles.sea: `of` names 'saliency'"),
        (only(name="Salency"), "explainers.e: .*did you mean 'Saliency'"),
        (only(name="Saliency", params={"n_steps": 3}), "explainers.e: Saliency has no parameter 'n_steps'"),
        (only(name="Saliency", params={"noise_draws": 0}), "explainers.e: noise_draws=0"),
        (only(name="q.py:Empty"), "explainers.e: no such file: q.py"),
        (only(name="no_module:Empty"), "explainers.e: .*No module named 'no_module'"),
        (only(name="p.py:Absent"), "explainers.e: p.py has no 'Absent'"),
        (only(name="p.py:Empty"), "explainers.e: .* no method `explain`"),
        (only(name="p.py:Metrics"), "explainers.e: .* must derive from seann.GeneralExplainer"),
        (only(name="p.py:Wrong", params={"size": 1}), "explainers.e: unknown parameter 'size'"),
        (only(name="Imported", params={"path": "absent.npz"}), "explainers.e: absent.npz"),
        ({"metrics": {"other": {"class": "p.py:Metrics"}}}, "metrics.other: .* no method `get_other`"),
        ({"metrics": {"again": {"class": "p.py:Metrics"}}}, "metrics.again: .* needs 'factor'"),
        ({"metrics": {"inside": {"class": "p.py:Metrics"}}}, "metrics.inside: needs a mask"),
        ({"metrics": {"deletion": {"params": {"fill": "black"}}}}, "metrics.deletion: fill='black'"),
        ({"metrics": ["jaccard"]}, "metrics.jaccard: needs a mask"),
        ({"data": TABLE, "metrics": ["aupc"]}, "metrics.aupc: works on images only"),
        ({"data": TABLE, "model": FOREST, **only(name="Saliency")}, "explainers.e: needs gradients"),
        ({"data": TABLE, "model": FOREST, "metrics": ["randomisation"]}, "metrics.randomisation: needs a torch model"),
        ({"data": TABLE, "model": {**FOREST, "name": "sklearn.linear_model.Ridge"}}, "doesn't do classification"),
        ({"figures": {"colormap": "infero"}}, "figures.colormap"),
    ],
)
def test_refused(config, message):
    with pytest.raises(seann.InputError, match=message):
        preflight.check(resolve(config))


def test_a_key_replaces_the_default_whole_and_spelling_is_forgiven():
    text = "Samples: '12'\nDevice: CPU\ntarget: true\nexplainers: {g: {Class: saliency}}\n"
    text += "ensembles: {s: {class: sea, of: [g], params: {margin: 1e-3, average: False}}}"
    Path("c.yaml").write_text(text)
    config = resolve(yaml.safe_load(text), ["c.yaml"])
    assert (config.samples, config.device, config.target, list(config.methods)) == (12, "cpu", "true", ["g", "s"])
    assert config.ensembles["s"].params == {"margin": 0.001, "average": False}
    assert preflight.check(config).answer.read["split"]["test"] == 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "metrics:\n  deletion: {}\n  deletion: {params: {fill: blur}}",
            "line 3 gives the key 'deletion' a second time",
        ),
        ("data: {kind: cub, path: birds, classes: [017]}", "line 1: YAML misreads 017"),
    ],
)
def test_what_yaml_would_misread_is_refused(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(seann.InputError, match=f"c.yaml: {message}"):
        resolve({}, ["c.yaml"])


def test_a_wrong_shape_names_the_key(cnn, images):
    with pytest.raises(seann.InputError, match=r"explainers.e: maps have shape \(1, 7\); expected \(n_samples, 96\)"):
        seann.SEANN(cnn, {"e": {"class": "p.py:Wrong"}}).attribute(images)
    with pytest.raises(seann.InputError, match=r"metrics.many: returned shape \(1, 96\)"):
        seann.evaluate(cnn, images, {"m": images}, metrics={"many": {"class": "p.py:Metrics"}})


def test_a_careless_plugin_still_depends_on_its_sample_alone(cnn, images):
    explainer, given = seann.SEANN(cnn, {"e": {"class": "p.py:Careless"}}), images.clone()
    assert torch.equal(explainer.attribute(images)[3], explainer.attribute(images[3:4])[0]) and torch.equal(
        images, given
    )


def test_a_metric_gets_the_keywords_that_it_names_and_may_return_a_scalar(cnn, images):
    metrics = {"scalar": {"class": "p.py:Metrics"}, "again": {"class": "p.py:Metrics", "params": {"factor": 3}}}
    scores = seann.evaluate(cnn, images, {"m": lambda _, x, __: x}, 2, metrics).set_index("metric")["value"]
    assert scores["scalar"].tolist() == pytest.approx(images.sum(1).mean((1, 2)).tolist())
    assert scores["again"].tolist() == pytest.approx([3 + 2] * 5)


@pytest.mark.parametrize(("written", "layer"), [("2", "2"), ("'2'", "2"), ("'1.10'", "1.10")])
def test_a_layers_name_may_look_like_a_number(images, written, layer):
    convolutions = (nn.Conv2d(3, 3, 1) for _ in range(11))
    model = nn.Sequential(nn.Conv2d(2, 3, 3), nn.Sequential(*convolutions), nn.ReLU(), nn.Flatten(), nn.Linear(180, 2))
    config = resolve(only(name="LayerGradCam", params=yaml.safe_load(f"{{layer: {written}, relu_attributions: no}}")))
    predictor = Predictor.of(model)
    predictor.accept(images)
    method = Method("e", config.explainers["e"], predictor, Context(space_for(images)))
    cam = attr.LayerGradCam(model, model.get_submodule(layer)).attribute(images, 1)
    expected = attr.LayerAttribution.interpolate(cam, (8, 12), "bilinear").abs().flatten(1)
    torch.testing.assert_close(method(images, torch.ones(5, dtype=int), "abcde").values, expected, atol=1e-8, rtol=1e-3)


def test_a_quoted_param_stays_text_and_an_unquoted_number_is_one():
    params = """{version: "1.10", flag: 'true', rate: 1e-3, quoted_rate: "1e-3", sizes: [2, "3"], layer: b.1}"""
    expected = {
        "version": "1.10",
        "flag": "true",
        "rate": 0.001,
        "quoted_rate": "1e-3",
        "sizes": [2, "3"],
        "layer": "b.1",
    }
    entries = f"{{e: {{class: 'p.py:Wrong', params: {params}}}}}"
    Path("c.yaml").write_text(f"ensembles: {{}}\nexplainers: {entries}")
    from_file = resolve(yaml.safe_load(Path("c.yaml").read_text()), ["c.yaml"])
    # Snakemake reads what is nested in --config as text.
    given = {"ensembles": {}, "explainers": yaml.load(entries, yaml.BaseLoader)}
    for config in (
        from_file,
        resolve(given, [], [f"explainers={entries}"]),
        resolve(only(name="p.py:Wrong", params=expected)),
    ):
        assert config.explainers["e"].params == expected
        assert Config.model_validate_json(config.model_dump_json(by_alias=True)) == config


BILLION = 10**9
ALIASES = "a0: &a0 [x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))


def sea(name, **params):
    return {"ensembles": {"e": {"class": name, "of": ["ig"], "params": params}}}


@pytest.mark.parametrize(
    "config",
    [
        *({key: BILLION} for key in ("samples", "shard_size", "rows", "grid")),
        *({"model": {"kind": "fashion_cnn", key: BILLION}} for key in ("epochs", "batch_size", "threads")),
        {"model": {"kind": "timm", "name": "resnet18", "size": BILLION}},
        {"model": {"kind": "timm", "name": "resnet18", "params": {"num_classes": BILLION}}},
        {"data": TABLE, "model": {"kind": "mlp", "params": {"hidden": [10**6]}}},
        {"data": TABLE, "model": {**FOREST, "params": {"n_estimators": BILLION}}},
        *(only(name="IntegratedGradients", params={key: BILLION}) for key in ("n_steps", "noise_draws")),
        *(only(name=name, params={"n_samples": BILLION}) for name in ("Lime", "GradientShap", "ShapleyValueSampling")),
        only(name="Occlusion", params={"strides": [1, BILLION]}),
        only(name="GreedySearch", params={"regions": 224}),
        *(sea("SEA", **params) for params in ({"epochs": BILLION}, {"widths": [10**6]}, {"widths": [2] * 999})),
        sea("ProbedSEA", budget=BILLION),
        sea("Optimised", masks=BILLION),
        *({"metrics": {name: {"params": {"draws": BILLION}}}} for name in ("sensitivity", "infidelity")),
        {"metrics": {"deletion": {"params": {"steps": BILLION}}}},
        {"metrics": {f"m{index}": {"metric": "deletion"} for index in range(501)}},
    ],
)
def test_every_count_has_a_limit_that_is_met_before_the_data_is_read(config, monkeypatch):
    monkeypatch.delattr(preflight, "_read")
    with pytest.raises(seann.InputError, match=r"limit|less than or equal|at most"):
        preflight.check(resolve(config))


def test_a_random_start_too_large_to_hold_is_refused():
    with pytest.raises(seann.InputError, match="past the limit"):
        seann.ensemble(torch.rand(1, 1, 224, 224), init=(0, 1), widths=[8192])


@pytest.mark.parametrize("text", [ALIASES, "metrics: &m {deletion: *m}", "name: " + "[" * 200 + "]" * 200])
def test_a_config_that_expands_without_bound_is_refused(text):
    Path("c.yaml").write_text(text)
    with pytest.raises(seann.InputError, match=r"c.yaml: with its aliases written out, it is past the limit"):
        from_file("c.yaml")


def test_plugins_in_two_folders_each_get_their_own_helper(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "same_name.py").write_text(f"WORD = {name!r}")
        (tmp_path / name / "p.py").write_text("def word():\n    import same_name\n    return same_name.WORD")
    assert [load(f"{tmp_path / name / 'p.py'}:word")() for name in "aba"] == list("aba")


def test_a_plugins_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    (tmp_path / "typed.py").write_text("""
import seann

class Same(seann.GeneralExplainer):
    def init_explainer(self, factor: Unimported = 1) -> None:
        self.factor = factor

    def explain(self, x_in: Unimported, **kwargs) -> Unimported:
        return self.factor * x_in

class Total(seann.CustomMetric):
    def get_total(self, attributions: Unimported, labels: Unimported) -> Unimported:
        return attributions.sum(1)
""")
    model, x = torch.nn.Linear(2, 2), torch.tensor([[1.0, 2.0]])
    found = seann.explain(model, x, method={"class": f"{tmp_path}/typed.py:Same", "params": {"factor": 2}})
    scores = seann.evaluate(model, x, found, metrics={"total": {"class": f"{tmp_path}/typed.py:Total"}})
    assert scores["value"].tolist() == [6]
