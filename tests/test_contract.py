"""What every explainer, ensemble and metric promises."""

import copy

import numpy as np
import pytest
import torch
import zoo
from torch import nn

import seann
from seann.config import EnsembleEntry, ExplainerEntry
from seann.explainers.methods import Methods
from seann.grid import Features
from seann.models.plugin import Context
from seann.models.predictor import Predictor
from seann.plugins import BUILT_IN, GRADIENT_METHODS

IMAGES_ONLY = {"LayerGradCam", "GuidedGradCam", "Centre", "Edges"}
QUICK = {"ShapleyValueSampling": {"n_samples": 3}, "GreedySearch": {"regions": 3}, "ProbedSEA": {"budget": 24}}
ENTRIES = {
    **{name: ExplainerEntry(**{"class": name}, params=QUICK.get(name)) for name in BUILT_IN["explainers"]},
    **{f"noisy {name}": ExplainerEntry(**{"class": name}, params={"noise_draws": 2}) for name in GRADIENT_METHODS},
    **{
        name: EnsembleEntry(**{"class": name}, of=["Saliency", "IntegratedGradients"], params=QUICK.get(name))
        for name in BUILT_IN["ensembles"]
    },
}
RUNNABLE = [name for name in ENTRIES if name != "Imported"]


def explain(name, model, x, rows=None, task="classification", **layout):
    predictor = Predictor.of(model, task, rows)
    methods = Methods(ENTRIES, predictor, Context(Features.of(x, **layout), seed=3))
    return methods.on(x, predictor.targets(x), [str(row) for row in range(len(x))])(name).values


def assert_untouched(model, before):
    assert model.training and all(p.requires_grad and p.grad is None for p in model.parameters())
    assert all(
        torch.equal(a, b) for a, b in zip(model.state_dict().values(), before.state_dict().values(), strict=True)
    )
    assert repr(model) == repr(before)
    assert not any(m._forward_hooks or m._forward_pre_hooks or m._backward_hooks for m in model.modules())


@pytest.mark.parametrize("name", RUNNABLE)
def test_methods_on_images(name, cnn, images):
    before, given, state = copy.deepcopy(cnn), images.clone(), torch.get_rng_state()
    maps = explain(name, cnn, images, grid=(4, 5))
    assert maps.shape == (5, 20) and maps.isfinite().all() and maps.std() > 0
    assert torch.equal(state, torch.get_rng_state()) and torch.equal(images, given)
    torch.testing.assert_close(explain(name, cnn, images[3:4], grid=(4, 5)), maps[3:4], atol=1e-6, rtol=1e-5)
    assert_untouched(cnn, before)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", [name for name in RUNNABLE if name.removeprefix("noisy ") not in IMAGES_ONLY])
def test_methods_on_tables(name, task):
    model, x = nn.Sequential(nn.Linear(6, 16), nn.ReLU(), nn.Linear(16, 1)), torch.randn(4, 6)
    maps = explain(name, model, x, rows=200, task=task, columns=[0, 1, 1, 1, 2, 3])
    assert maps.shape == (4, 4) and maps.isfinite().all() and maps.std() > 0
    alone = explain(name, model, x[2:3], rows=200, task=task, columns=[0, 1, 1, 1, 2, 3])
    torch.testing.assert_close(alone, maps[2:3], atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_row_budget_bounds_every_pass(name, cnn, images):
    sizes = []
    cnn[0].register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    explain(name, cnn, images, rows=4, grid=3)
    assert max(sizes) <= 4


@pytest.mark.parametrize("metric", BUILT_IN["metrics"])
def test_metrics(metric, cnn, images):
    def gradients(model, inputs, target):
        return seann.CaptumExplainer(model, "classification", "Saliency").explain(inputs, label=target)

    def score(rows, methods):
        table = seann.evaluate(cnn, images[rows], methods, metrics=[metric], masks=images[rows, 0] > 0.5, grid=(4, 6))
        assert list(table) == ["sample", "method", "metric", "value"]
        return table[table["method"] == "gradients"]["value"].to_numpy()

    before = copy.deepcopy(cnn)
    together = score(slice(None), {"other": torch.rand(5, 24), "gradients": gradients})
    assert together.shape == (5,) and np.isfinite(together).all()
    np.testing.assert_allclose(score([3], {"gradients": gradients}), together[3], rtol=1e-4, atol=1e-6)
    assert_untouched(cnn, before)


# What needs a model's layers, and the disguises that hide them.
REACHES_IN = {"LayerGradCam", "GuidedGradCam", "GuidedBackprop", "Deconvolution", "DeepLift"}
HIDES_LAYERS = {"a function": {"LayerGradCam", "GuidedGradCam"}, "asserts and branches": {"DeepLift"}}
HIDES_LAYERS["a function in double"] = HIDES_LAYERS["a function"]
HIDES_LAYERS |= dict.fromkeys(["TorchScript", "TorchScript with a softmax"], REACHES_IN)
ON_THE_ZOO = [name for name in RUNNABLE if not name.startswith("noisy")]
FORWARD = [name for name in BUILT_IN["explainers"] if name not in (*GRADIENT_METHODS, "Imported")]


def all_maps(model, x):
    predictor = Predictor.of(model)
    x = predictor.accept(x)
    methods = Methods(ENTRIES, predictor, Context(Features.of(x, (2, 3)), seed=3))
    return methods.on(x, predictor.targets(x), "ab")


def all_scores(model, x):
    maps = {"m": torch.rand(2, 6, generator=torch.Generator().manual_seed(0))}
    metrics = [name for name in BUILT_IN["metrics"] if name not in ("sensitivity", "randomisation")]
    return seann.evaluate(model, x, maps, metrics=metrics, masks=x[:, 0] > 0.5, grid=(2, 3))["value"]


@pytest.mark.parametrize("disguise", zoo.DISGUISED)
def test_a_disguise_changes_no_map_and_no_score(disguise, images):
    model, x = zoo.DISGUISED[disguise](), images[:2].clone()
    found, expected = all_maps(model, x), all_maps(zoo.plain().to(Predictor.of(model).place(x)), x)
    for name in ON_THE_ZOO:
        if name in HIDES_LAYERS.get(disguise, ()):
            with pytest.raises(seann.InputError, match=f"explainers.{name}: "):
                found(name)
        elif (disguise, name) not in {("asserts and branches", "Deconvolution")}:  # its `where` masks the gradient
            torch.testing.assert_close(found(name).values, expected(name).values, atol=2e-4, rtol=1e-3, msg=name)
    expected_scores = all_scores(zoo.plain().to(Predictor.of(model).place(x)), x)
    np.testing.assert_allclose(all_scores(model, x), expected_scores, atol=1e-4, rtol=1e-3)
    assert torch.equal(x, images[:2])


@pytest.mark.parametrize("cut", zoo.CUT)
def test_a_cut_gradient_turns_defaults_to_forward_methods_and_refuses_the_rest(cut, images):
    model, x = zoo.CUT[cut](), images[:2]
    found, expected = all_maps(model, x), all_maps(zoo.plain(), x)
    for name in FORWARD:
        torch.testing.assert_close(found(name).values, expected(name).values, atol=2e-4, rtol=1e-3, msg=name)
    for name in GRADIENT_METHODS:
        with pytest.raises(seann.InputError, match=f"explainers.{name}: needs gradients.*FeatureAblation"):
            found(name)
    forward = seann.SEANN(zoo.plain(), ["FeatureAblation", "Occlusion"], grid=(2, 3)).attribute(x)
    torch.testing.assert_close(seann.SEANN(model, grid=(2, 3)).attribute(x), forward)
    assert seann.ProbedSEANN(model, grid=(2, 3), budget=24).attribute(x).isfinite().all()


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("kind", zoo.REFUSED)
def test_every_entrance_refuses_a_model_that_cannot_be_explained(kind, count, images):
    build, message = zoo.REFUSED[kind]
    x, state = images[:count], torch.get_rng_state()
    for call in (
        lambda model: seann.SEANN(model).attribute(x),
        lambda model: seann.evaluate(model, x, {"m": x}),
        lambda model: seann.CaptumExplainer(model, None, "FeatureAblation").explain(x),
    ):
        model = build()
        torch.set_rng_state(state)
        with pytest.raises(seann.InputError, match=message):
            call(model)
        assert torch.equal(state, torch.get_rng_state())
