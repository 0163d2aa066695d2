"""Explainers against Captum and closed forms, and on the models that break other tools."""

import copy
from collections import OrderedDict

import numpy as np
import pytest
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnRidge
from torch import nn

import seann
from seann.basics.seeds import global_seed
from seann.config.sections import ExplainerEntry
from seann.explainers.averages import Optimised, Variance
from seann.explainers.controls import Centre, Edges
from seann.explainers.methods import Method
from seann.explainers.search import GreedySearch
from seann.features.choice import space_for
from seann.models.plugin import Context
from seann.models.predictor import Predictor


def explain(model, method, x, label=None, **params):
    explainer = seann.CaptumExplainer(model, "classification", method)
    explainer.init_explainer(**params)
    return explainer.explain(x, label=label)


@pytest.mark.filterwarnings("ignore:Setting")
@pytest.mark.parametrize(
    "method", ["Saliency", "InputXGradient", "IntegratedGradients", "DeepLift", "GuidedBackprop", "Deconvolution"]
)
def test_gradient_methods_equal_captum_on_the_model_as_written(method, cnn, images):
    if method == "DeepLift":  # Captum's doesn't follow its own rule at a max-pool after a ReLU
        cnn[3] = nn.AvgPool2d(2)
    plain = copy.deepcopy(cnn).eval()
    plain[2].inplace = False
    expected = getattr(attr, method)(plain).attribute(images.clone().requires_grad_(), target=2)
    torch.testing.assert_close(
        explain(cnn, method, images, 2), expected.float(), atol=1e-6, rtol=1e-4, check_dtype=False
    )


def test_grad_cam_equals_captum_on_the_last_feature_map_before_pooling(cnn, images):
    cam = attr.LayerGradCam(cnn.eval(), cnn[2]).attribute(images, 1, relu_attributions=True)
    torch.testing.assert_close(
        explain(cnn, "LayerGradCam", images, 1), attr.LayerAttribution.interpolate(cam, (8, 12), "bilinear")
    )


def test_the_rewrites_apply_and_a_model_that_refuses_them_still_runs(cnn, images):
    kinds = [type(layer) for layer in Predictor.of(cnn).fast(images).modules()]
    assert nn.BatchNorm2d not in kinds and kinds.count(nn.Linear) == 1

    class Awkward(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution = nn.Conv2d(2, 3, 3)

        def forward(self, x):
            return self.convolution(x).view(len(x), -1)[:, :4] if x.sum() > 0 else x[:, 0, 0, :4]

    model = Awkward()
    torch.testing.assert_close(Predictor.of(model).fast(images)(images), model(images))


@pytest.mark.parametrize(
    ("method", "params", "tolerance"),
    [
        ("FeatureAblation", {}, 1e-5),
        ("ShapleyValueSampling", {}, 1e-5),
        ("KernelShap", {}, 1e-2),
        ("Occlusion", {}, 1e-5),
        ("Lime", {}, 0.15),
        ("GradientShap", {"n_samples": 7}, 1e-5),
        ("IntegratedGradients", {"noise_draws": 400, "n_steps": 2}, 0.15),
    ],
)
def test_a_linear_model_gets_its_contributions_cell_by_cell(method, params, tolerance):
    model, x = nn.Sequential(nn.Flatten(), nn.Linear(48, 2)), torch.rand(2, 2, 4, 6)
    nn.init.normal_(model[1].weight)
    explainer, features = seann.CaptumExplainer(model, "classification", method), space_for(x, (2, 3))
    explainer.context = Context(features)
    explainer.init_explainer(**params)
    maps = explainer.explain(x, label=1)
    expected = features.total(model[1].weight[1].view(2, 4, 6) * x).detach()
    torch.testing.assert_close(
        features.total(maps) if maps.ndim == 4 else maps.double(), expected, atol=tolerance, rtol=0
    )


@pytest.mark.parametrize("method", ["Lime", "KernelShap"])
def test_surrogates_equal_captums_own_fit_on_the_same_masks(method):
    model, x = nn.Sequential(nn.Linear(6, 9), nn.Tanh(), nn.Linear(9, 2)), torch.randn(3, 6)
    for row, found in zip(x, explain(model, method, x, 1, n_samples=60), strict=True):
        peer = getattr(attr, method)(lambda masks, row=row: model(masks * row))
        peer.interpretable_model = SkLearnRidge(alpha=1.0) if method == "Lime" else peer.interpretable_model
        with global_seed(0):
            expected = peer.attribute(torch.ones(1, 6), target=1, n_samples=60)
        torch.testing.assert_close(found, expected[0], atol=1e-4, rtol=0)


def test_deeplift_works_on_a_model_that_reuses_an_in_place_relu():
    from torchvision.models import resnet18

    model, x = resnet18(num_classes=4).eval(), torch.randn(1, 3, 32, 32)
    change = (model(x) - model(0 * x))[0, 1].item()
    assert explain(model, "DeepLift", x, 1).sum().item() == pytest.approx(change, abs=1e-4)
    assert model.layer1[0].relu.inplace


def test_one_logit_is_two_classes_by_the_sigmoid():
    model, x = nn.Linear(3, 1), torch.randn(6, 3)
    torch.testing.assert_close(Predictor.of(model)(x).softmax(1)[:, 1:], model(x).sigmoid())
    torch.testing.assert_close(explain(model, "InputXGradient", x, 0), -explain(model, "InputXGradient", x, 1))


class HuggingFaceLike(OrderedDict):
    pass


@pytest.mark.parametrize(
    "wrap",
    [
        lambda z: (z, z[..., None, None].expand(-1, -1, 2, 2)),
        lambda z: {"scores": z, "note": "text"},
        lambda z: HuggingFaceLike(pooler_output=-z, logits=z),
    ],
)
def test_logits_are_taken_from_a_tuple_or_a_dict(wrap):
    x = torch.randn(4, 3)
    assert torch.equal(Predictor.of(wrap)(x), x)


def test_a_module_with_a_predict_method_is_no_estimator(cnn, images):
    expected = seann.SEANN(cnn).attribute(images)
    cnn.predict = None
    assert torch.equal(seann.SEANN(cnn).attribute(images), expected)


class Then(nn.Module):
    def __init__(self, network, function):
        super().__init__()
        self.network, self.function = network, function

    def forward(self, x):
        return self.function(self.network(x))


@pytest.mark.parametrize(
    ("outputs", "squash"),
    [
        (3, nn.Softmax(1)),
        (3, lambda z: {"p": z.softmax(-1)}),
        (1, nn.Sigmoid()),
        (1, lambda z: torch.sigmoid(z).squeeze(1)),
    ],
)
def test_a_classifier_that_returns_probabilities_is_explained_and_scored_by_its_logits(cnn, images, outputs, squash):
    cnn[-1] = nn.Linear(16, outputs)
    cnn[-1].weight.data *= 500  # the probabilities round to 0 and 1, so a logarithm would not bring the logits back
    squashed = Then(cnn, squash)
    torch.testing.assert_close(Predictor.of(squashed)(images), Predictor.of(cnn)(images))
    for method in ("IntegratedGradients", "DeepLift", "LayerGradCam", "FeatureAblation"):
        torch.testing.assert_close(explain(squashed, method, images), explain(cnn, method, images))
    with torch.inference_mode():
        assert seann.evaluate(squashed, images, {"m": images}).equals(seann.evaluate(cnn, images, {"m": images}))


@pytest.mark.parametrize(
    ("task", "function"),
    [
        ("regression", lambda x: x[:, 0].sigmoid()),
        ("classification", lambda x: x * x.sigmoid()),
        ("classification", lambda x: x.sigmoid().mul_(x)),
        ("classification", lambda x: x.sigmoid().__imul__(x)),
    ],
)
def test_any_other_sigmoid_or_softmax_stays(task, function):
    x = torch.randn(4, 3)
    assert torch.equal(Predictor.of(function, task)(x), function(x).view(4, -1))


def test_an_ambiguous_output_lists_its_keys():
    x = torch.randn(4, 3)
    with pytest.raises(seann.InputError, match="main, aux"):
        Predictor.of(lambda z: {"main": z, "aux": -z})(x)
    assert torch.equal(Predictor.of(lambda z: {"main": z, "aux": -z}, output="aux")(x), -x)


def test_grad_cam_finds_a_transformers_live_tokens_and_their_grid():
    from timm.models.vision_transformer import VisionTransformer

    model = VisionTransformer((16, 32), 8, num_classes=3, embed_dim=16, depth=2, num_heads=2)
    x = torch.randn(2, 3, 16, 32)
    kept = []
    with model.blocks[-1].norm1.register_forward_hook(lambda *call: kept.append(call[2])):
        (slopes,) = torch.autograd.grad(model(x)[:, 1].sum(), kept)
    expected = (slopes[:, 1:].mean(1, keepdim=True) * kept[0][:, 1:]).sum(2).view(2, 2, 4)
    options = {"relu_attributions": False, "interpolate_mode": "nearest"}
    cam = explain(model, "LayerGradCam", x, 1, layer="blocks.1.norm1", **options)
    torch.testing.assert_close(cam[:, 0, ::8, ::8], expected)
    assert explain(model, "LayerGradCam", x, 1, **options).flatten(1).std(1).min() > 0
    with pytest.raises(seann.InputError, match="layer 'norm' does not have a grid"):
        explain(model, "LayerGradCam", x, 1, layer="norm")


def test_a_model_in_training_mode_or_another_precision_is_explained_as_in_evaluation(cnn, images):
    expected = seann.SEANN(copy.deepcopy(cnn).eval()).attribute(images)
    assert torch.equal(seann.SEANN(cnn).attribute(images), expected) and cnn.training
    assert seann.SEANN(cnn.double()).attribute(images).dtype == torch.float32


def test_inputs_follow_the_model_to_its_device():
    assert Predictor.of(nn.Linear(2, 2, device="meta")).place(torch.ones(1, 2)).device.type == "meta"


def test_a_map_covers_an_image_that_the_grid_does_not_divide():
    x = torch.rand(1, 3, 13, 22) + 1
    maps = seann.SEANN(lambda z: z[:, :, 10:, :4].square().sum((2, 3)), grid=(4, 5)).attribute(x, 0)
    assert maps.shape == x.shape and isinstance(seann.SEANN(nn.Identity()), attr.Attribution)
    assert (maps[0, :, 10:, :5] == 1).all() and maps[0, :, :10].max() < 1 and maps[0, :, :, 5:].max() < 1


@pytest.mark.parametrize(("target", "message"), [(3, "from 0 to 2"), ([0, 1], "each of 5"), (-1, "from 0 to 2")])
def test_a_wrong_target_is_refused(cnn, images, target, message):
    with pytest.raises(seann.InputError, match=message):
        seann.SEANN(cnn).attribute(images, target)


def test_optimised_weights_recover_the_faithful_mixture():
    heatmaps = torch.rand(1, 3, 30).double()
    faithful = 0.25 * heatmaps[:, 0] + 0.75 * heatmaps[:, 2]
    ensemble = Optimised(lambda x: 4 * x @ faithful.float().T, "regression")
    ensemble.init_ensemble()
    combined = ensemble.combine(heatmaps, inputs=torch.ones(1, 30), label=torch.zeros(1).long())
    torch.testing.assert_close(combined, faithful, atol=1e-5, rtol=0)


def test_variance_divides_by_the_spread():
    ensemble = Variance(nn.Identity())
    ensemble.init_ensemble()
    assert ensemble.combine(torch.tensor([[[0.5, 0.0], [0.5, 1.0]]]))[0].tolist() == pytest.approx([5, 0.5 / 0.6])


def test_greedy_search_orders_additive_features_and_costs_what_it_says():
    weights = torch.tensor([0.2, 0.9, 0.1, 0.5, 0.7])
    search = GreedySearch(lambda x: x @ weights, "regression")
    search.init_explainer()
    assert torch.equal(search.explain(torch.ones(1, 5), label=torch.zeros(1))[0].argsort(), weights.argsort())
    assert search.model.meter.rows == pytest.approx(5 * 6 + 1)


def test_the_controls():
    x = torch.zeros(1, 1, 5, 7)
    x[..., 4:] = 1
    assert Centre(nn.Identity()).explain(x).argmax() == 17
    np.testing.assert_array_equal(Edges(nn.Identity()).explain(x)[0, 0], [[0, 0, 0, 4, 4, 0, 0]] * 5)


def test_saliency_keeps_its_signs_on_a_table_or_when_asked(cnn, images):
    model = nn.Linear(3, 2)
    torch.testing.assert_close(explain(model, "Saliency", torch.ones(1, 3), 1), model.weight.data[1:])
    predictor = Predictor.of(cnn)
    context = Context(space_for(predictor.accept(images)))
    signed = attr.Saliency(cnn.eval()).attribute(images.clone().requires_grad_(), 1, abs=False)
    for absolute, expected in ((False, signed), (None, signed.abs())):
        method = Method("e", ExplainerEntry(**{"class": "Saliency"}, absolute=absolute), predictor, context)
        torch.testing.assert_close(method(images, torch.ones(5).long(), "abcde").values, expected.sum(1).flatten(1))


@pytest.mark.parametrize(("shape", "rows"), [((11,), 277), ((1, 3, 3), 227)])
def test_shapley_sampling_of_one_sample_costs_its_own_rows_alone(shape, rows):
    counted, x = [], torch.rand(1, *shape)
    predictor = Predictor.of(lambda x: counted.append(len(x)) or x.flatten(1)[:, :2])
    predictor.accept(x)
    counted.clear()
    explain(predictor, "ShapleyValueSampling", x, 0)
    assert sum(counted) <= rows


def test_a_tables_map_has_the_same_bits_in_any_batch():
    model, x = nn.Sequential(nn.Linear(11, 200), nn.ReLU(), nn.Linear(200, 3)), torch.randn(70, 11)
    explainer = seann.ProbedSEANN(model, ["FeatureAblation", "IntegratedGradients"], budget=40)
    assert torch.equal(explainer.attribute(x)[33], explainer.attribute(x[33:34])[0])
