"""What every explainer, ensemble and metric promises, whatever the features and the model."""

import copy

import numpy as np
import pytest
import torch
import zoo
from spaces import CASES
from torch import nn

import seann
from seann.config.sections import EnsembleEntry, ExplainerEntry, MetricEntry
from seann.explainers.methods import Methods
from seann.features.choice import space_for
from seann.features.samples import Samples
from seann.metrics.entries import Metric
from seann.metrics.scoring import score
from seann.models.plugin import Context, obstacles
from seann.models.predictor import Predictor
from seann.plugins.captum_names import GRADIENT_METHODS
from seann.plugins.catalogue import BUILT_IN

NEED_PLACES = {"LayerGradCam", "GuidedGradCam", "Centre", "Edges", "RISE", "LRP"}
NEED_GRADIENTS = (*GRADIENT_METHODS, "LRP", "ExtremalPerturbation", "AttentionRollout")
WITHOUT_PLACES = ("table", "regression", "background", "words")
REFUSED_METRICS = {
    "image": set(),
    **{kind: {"aupc", "road"} for kind in ("bands", "signal", "volume")},
    **{kind: {"aupc", "road", "pointing_game", "relevance_mass", "jaccard", "mask_auc"} for kind in WITHOUT_PLACES},
}
REFUSED_METRICS["regression"] |= {"auc_tp"}
REFUSED_METRICS["words"] |= {"sensitivity", "randomisation"}
QUICK = {"ShapleyValueSampling": {"n_samples": 3}, "GreedySearch": {"regions": 3}, "ProbedSEA": {"budget": 24}}
QUICK |= {
    "Shapley": {"budget": 200},
    "FittedDSF": {"budget": 12},
    "RISE": {"masks": 30, "regions": 3},
    "ExtremalPerturbation": {"steps": 8, "areas": [0.2]},
}
ENTRIES = {
    **{name: ExplainerEntry(**{"class": name}, params=QUICK.get(name)) for name in BUILT_IN["explainers"]},
    **{f"noisy {name}": ExplainerEntry(**{"class": name}, params={"noise_draws": 2}) for name in GRADIENT_METHODS},
    **{
        name: EnsembleEntry(**{"class": name}, of=["FeatureAblation", "Occlusion", "Lime"], params=QUICK.get(name))
        for name in BUILT_IN["ensembles"]
    },
}
RUNNABLE = [name for name in ENTRIES if name not in ("Imported", "AttentionRollout", "TreeSHAP")]  # no model here suits


def maps_of(name, case, samples=slice(None), rows=None):
    model, x = case.predictor(rows), case.inputs[samples]
    methods = Methods(ENTRIES, model, Context(case.features, seed=3))
    return methods.on(x, model.targets(x), [str(place) for place in range(len(x))])(name).values


def lacks(case):
    return obstacles(case.predictor(), case.features, masks="places" not in case.features.lacks)


def assert_untouched(model, before):
    assert model.training and all(p.requires_grad and p.grad is None for p in model.parameters())
    assert all(
        torch.equal(a, b) for a, b in zip(model.state_dict().values(), before.state_dict().values(), strict=True)
    )
    assert repr(model) == repr(before)
    assert not any(m._forward_hooks or m._forward_pre_hooks or m._backward_hooks for m in model.modules())


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("name", RUNNABLE)
def test_every_method_on_every_kind_of_features(name, kind):
    case, method = CASES[kind](), name.removeprefix("noisy ")
    lacks_places = kind in WITHOUT_PLACES and method in NEED_PLACES
    lacks_images = kind != "image" and method == "ExtremalPerturbation"
    if lacks_places or lacks_images or (kind == "words" and method in GRADIENT_METHODS):
        with pytest.raises(seann.InputError, match=f"explainers.{name}: (works on images|changes the inputs)"):
            maps_of(name, case)
        return
    before, given, state = copy.deepcopy(case.model), case.inputs.clone(), torch.get_rng_state()
    maps = maps_of(name, case)
    assert maps.shape == (4, case.features.n) and maps.isfinite().all() and maps.std() > 0
    assert torch.equal(state, torch.get_rng_state()) and torch.equal(case.inputs, given)
    torch.testing.assert_close(maps_of(name, case, slice(3, 4)), maps[3:4], atol=1e-6, rtol=1e-5)
    for values, names in zip(maps, case.features.names(case.inputs), strict=True):
        assert not values[len(names) :].any()
    if isinstance(case.model, nn.Module):
        assert_untouched(case.model, before)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "image") for name in RUNNABLE),
        *((name, "background") for name in ("Lime", "GreedySearch", "ProbedSEA")),
    ],
)
def test_the_row_budget_bounds_every_pass(name, kind):
    case, sizes = CASES[kind](), []
    case.model[0].register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    maps_of(name, case, rows=4)
    assert max(sizes) <= 4


def scores_of(metric, case, samples, others=()):
    model, x, context = case.predictor(), case.inputs[samples], Context(case.features, seed=3)
    scorer = Metric(metric, MetricEntry(), model, context, lacks(case))
    masks = None if "masks" in lacks(case) else case.features.masks(x[:, 0] > 0.5)

    def explain(model, inputs, labels):
        return lambda name: Methods(ENTRIES, model, context).on(inputs, labels, "abcd")(name).values.abs()

    maps = {name: explain(model, x, model.targets(x))(name) for name in (*others, "FeatureAblation")}
    own = Samples(case.features, x, model.targets(x), "abcd"[samples], masks)
    return score(model, own, maps, {name: {"it": scorer} for name in maps}, explain, 3).values["FeatureAblation", "it"]


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("metric", [name for name in BUILT_IN["metrics"] if name != "mosaic"])
def test_every_metric_on_every_kind_of_features(metric, kind):
    case = CASES[kind]()
    if metric in REFUSED_METRICS[kind]:
        with pytest.raises(seann.InputError, match=f"metrics.{metric}: (works on|needs a|changes the inputs)"):
            scores_of(metric, case, slice(None))
        return
    before = copy.deepcopy(case.model)
    together = scores_of(metric, case, slice(None), others=["Random"])
    assert together.shape == (4,) and np.isfinite(together).all()
    np.testing.assert_allclose(scores_of(metric, case, slice(3, 4)), together[3], rtol=1e-4, atol=1e-6)
    if isinstance(case.model, nn.Module):
        assert_untouched(case.model, before)


# What needs a model's layers, and the disguises that hide them.
REACHES_IN = {"LayerGradCam", "GuidedGradCam", "GuidedBackprop", "Deconvolution", "DeepLift"}
HIDES_LAYERS = {"a function": {"LayerGradCam", "GuidedGradCam"}, "asserts and branches": {"DeepLift"}}
HIDES_LAYERS["a function in double"] = HIDES_LAYERS["a function"]
HIDES_LAYERS |= dict.fromkeys(["exported", "exported with a softmax"], REACHES_IN)
ON_THE_ZOO = [name for name in RUNNABLE if not name.startswith("noisy") and name != "LRP"]
FORWARD = [name for name in BUILT_IN["explainers"] if name not in (*NEED_GRADIENTS, "Imported", "TreeSHAP")]


def all_maps(model, x):
    predictor = Predictor.of(model)
    x = predictor.accept(x)
    methods = Methods(ENTRIES, predictor, Context(space_for(x, (2, 3)), seed=3))
    return methods.on(x, predictor.targets(x), "ab")


def all_scores(model, x):
    maps = {"m": torch.rand(2, 6, generator=torch.Generator().manual_seed(0))}
    metrics = [name for name in BUILT_IN["metrics"] if name not in ("sensitivity", "randomisation", "mosaic")]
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


@pytest.mark.parametrize("disguise", zoo.DISGUISED)
def test_relevance_is_the_plain_models_or_refused(disguise, images):
    model, x = zoo.DISGUISED[disguise](), images[:2].clone()
    expected = all_maps(zoo.plain().to(Predictor.of(model).place(x)), x)("LRP").values
    try:
        torch.testing.assert_close(all_maps(model, x)("LRP").values, expected, atol=2e-4, rtol=1e-3)
    except seann.InputError as refusal:
        assert "LRP needs a rule for each step" in str(refusal)


@pytest.mark.parametrize("cut", zoo.CUT)
def test_a_cut_gradient_turns_defaults_to_forward_methods_and_refuses_the_rest(cut, images):
    model, x = zoo.CUT[cut](), images[:2]
    found, expected = all_maps(model, x), all_maps(zoo.plain(), x)
    for name in FORWARD:
        torch.testing.assert_close(found(name).values, expected(name).values, atol=2e-4, rtol=1e-3, msg=name)
    for name in NEED_GRADIENTS:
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
