"""Each metric against its oracle, and on a model whose exact explanation is known."""

import numpy as np
import pytest
import quantus
import torch
from captum.attr import Saliency
from captum.metrics import infidelity
from quantus.functions.perturb_func import noisy_linear_imputation
from scipy.integrate import simpson
from torch import nn

import seann
from seann.features.choice import space_for
from seann.metrics.batch import Batch
from seann.metrics.imputation import impute
from seann.metrics.robustness import nudged, randomised
from seann.metrics.subsets import removals, shifts
from seann.models.predictor import Predictor
from seann.plugins.catalogue import BUILT_IN
from seann.plugins.scales import SCALES

QUIET = {"disable_warnings": True, "normalise": False, "return_aggregate": False}


@pytest.fixture
def model():
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(400, 3)).eval()


@pytest.fixture
def x():
    return torch.rand(4, 1, 12, 12)


@pytest.fixture
def maps():
    return torch.rand(4, 1, 12, 12)


def ours(model, x, maps, metric, target=1, masks=None, options=None, **params):
    metrics = {metric: {"params": params}}
    return seann.evaluate(model, x, {"m": maps}, target, metrics, masks=masks, **options or {})["value"].to_numpy()


def theirs(metric, model, x, maps, **more):
    labels = np.ones(len(x), int)
    return np.array(
        metric(model=model, x_batch=x.numpy(), y_batch=labels, a_batch=maps.numpy(), channel_first=True, **more)
    )


def batch_of(model, x):
    return Batch(Predictor.of(model), space_for(x), x, torch.ones(len(x)).long(), [], None, 0, None)


def probability(model, x):
    return model(x).softmax(1)[:, 1].detach().numpy()


def saliency(model, inputs, target):
    return Saliency(model).attribute(inputs.requires_grad_(), target)


def quantus_saliency(model, inputs, targets, **_):
    return saliency(model, torch.tensor(inputs).float(), torch.tensor(targets)).numpy()


def test_deletion_and_insertion_match_pixel_flipping(model, x, maps):
    flipping = quantus.PixelFlipping(features_in_step=12, perturb_baseline=0.0, **QUIET)
    for metric, order, turn in (("deletion", maps, 1), ("insertion", 1 - maps, -1)):
        curve = np.column_stack([probability(model, x), theirs(flipping, model, x, order, softmax=True)])
        expected = np.trapezoid(curve[:, ::turn], dx=1 / 12)
        np.testing.assert_allclose(ours(model, x, maps, metric, steps=12), expected, atol=1e-6)


@pytest.mark.parametrize("fill", ["baseline", "blur", "noise"])
def test_skipping_steps_that_change_nothing_keeps_the_curve(model, x, maps, fill):
    x = x * (torch.rand_like(x) > 0.85)
    fills = 0 if fill == "baseline" else batch_of(model, x).fill(fill)
    ranks = maps.flatten(1).argsort(descending=True).argsort().view_as(x)
    for metric, keep in (("deletion", False), ("insertion", True)):
        curve = np.stack([probability(model, torch.where((ranks < k) ^ keep, fills, x)) for k in range(0, 145, 2)], 1)
        np.testing.assert_allclose(
            ours(model, x, maps, metric, steps=72, fill=fill), np.trapezoid(curve, dx=1 / 72), atol=1e-6
        )


def test_the_blur_is_gaussian(model):
    from scipy.ndimage import gaussian_filter

    x = torch.rand(1, 1, 40, 60)
    expected = gaussian_filter(x[0, 0].numpy(), 2.0, truncate=8)
    np.testing.assert_allclose(
        batch_of(model, x).fill("blur")[0, 0, 12:-12, 12:-12], expected[12:-12, 12:-12], atol=1e-5
    )


def test_road_matches_noisy_linear_imputation(model, x, maps):
    curve = [probability(model, x)]
    for count in (36, 72, 108):
        order = maps.flatten(1).argsort(descending=True)[:, :count].numpy()
        filled = [
            noisy_linear_imputation(image.numpy(), indices, noise=0) for image, indices in zip(x, order, strict=True)
        ]
        curve.append(probability(model, torch.tensor(np.stack(filled)).float()))
    curve.append(probability(model, x.mean((2, 3), keepdim=True).expand_as(x)))
    np.testing.assert_allclose(
        ours(model, x, maps, "road", steps=4, noise=0), np.trapezoid(curve, dx=0.25, axis=0), atol=1e-6
    )


def test_imputation_restores_a_linear_ramp_in_colour():
    ramp = np.arange(3)[:, None, None] * np.arange(9)[:, None] + np.arange(14.0)
    missing = np.pad(np.random.default_rng(0).random((7, 12)) < 0.7, 1)
    np.testing.assert_allclose(impute(np.where(missing, -5, ramp), missing), ramp, atol=1e-9)


@pytest.mark.parametrize(("score", "window"), [("probability", 3), ("logit", 2), ("logit", 7)])
def test_aupc_matches_a_plain_loop(model, x, maps, score, window):
    expected = []
    for image, heat, noise in zip(x, maps[:, 0], batch_of(model, x).fill("noise"), strict=True):
        corners = [(r, c) for r in range(13 - window) for c in range(13 - window)]
        corners.sort(key=lambda at: -heat[at[0] : at[0] + window, at[1] : at[1] + window].mean())
        image, curve = image.clone(), []
        for _ in range(8):
            logits = model(image[None]).detach()
            curve.append((logits if score == "logit" else logits.softmax(1))[0, 1].item())
            if corners:
                r, c = corners[0]
                image[:, r : r + window, c : c + window] = noise[:, r : r + window, c : c + window]
                corners = [(v, u) for v, u in corners if abs(v - r) >= window or abs(u - c) >= window]
        expected.append(simpson(np.array(curve) / abs(curve[0])))
    np.testing.assert_allclose(ours(model, x, maps, "aupc", score=score, window=window), expected, rtol=1e-4)


def linear(*weights, bias=0.0):
    model = nn.Linear(len(weights), 1)
    model.weight.data, model.bias.data = torch.tensor([weights]).float(), torch.tensor([bias])
    return model


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def test_closed_forms_on_three_features():
    model, x, exact = linear(1, 3, 2, bias=-2.5), torch.ones(1, 3), torch.tensor([[1.0, 3, 2]])
    assert ours(model, x, exact, "comprehensiveness") == pytest.approx(sigmoid(3.5) - sigmoid(0.5))
    assert ours(model, x, exact, "sufficiency", share=0.6) == pytest.approx(sigmoid(3.5) - sigmoid(2.5), rel=1e-5)
    assert ours(model, x, exact, "auc_tp") == pytest.approx(1.5 / 3)  # the logit runs 3.5, 0.5, -1.5, -2.5


def test_closed_forms_on_a_regression():
    model, x, regression = linear(1, -4, 2, 3), torch.ones(1, 4), {"task": "regression"}
    exact = model.weight.data
    assert ours(model, x, exact, "comprehensiveness", options=regression) == pytest.approx(4)
    assert ours(model, x, exact, "deletion", options=regression) == pytest.approx(-(4 + 1 + 1 + 2 / 2) / 4)
    rising = linear(1, 4, 2, 3)
    for order, share in (([1, 4, 2, 3], 1), ([4, 1, 3, 2], 0), ([1, 3, 2, 4], 2 / 3)):
        assert ours(rising, x, torch.tensor([order]), "monotonicity", options=regression) == pytest.approx(share)
    for perturbation in ("removal", "noise"):
        assert ours(model, x, 7 * exact, "infidelity", options=regression, perturbation=perturbation) < 1e-10


def test_faithfulness_correlation_matches_quantus(model, x, maps):
    recorded = iter(removals(batch_of(model, x), 20, 0.25)[0].unbind(1))

    class Replayed:
        """Stands in for NumPy in Quantus's module, to hand it our subsets where it would draw its own."""

        random = property(lambda self: self)

        def __getattr__(self, name):
            return getattr(np, name)

        def choice(self, *_, **__):
            self.rows = getattr(self, "rows", None) or list(next(recorded).nonzero()[:, 1].view(4, -1).numpy())
            return self.rows.pop(0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("quantus.metrics.faithfulness.faithfulness_correlation.np", Replayed())
        metric = quantus.FaithfulnessCorrelation(nr_runs=20, subset_size=36, perturb_baseline=0.0, **QUIET)
        expected = theirs(metric, model, x, maps, softmax=False)
    np.testing.assert_allclose(
        ours(model, x, maps, "faithfulness_correlation", draws=20, share=0.25), expected, atol=1e-5
    )


@pytest.mark.parametrize("perturbation", ["removal", "noise"])
def test_infidelity_matches_captum(model, x, maps, perturbation):
    moves = (
        (removals if perturbation == "removal" else shifts)(batch_of(model, x), 20, 0.2)[0].float().view(-1, 1, 12, 12)
    )

    def fixed(inputs):
        return moves, inputs - (moves * inputs if perturbation == "removal" else moves)

    expected = infidelity(model, fixed, x, maps, target=1, n_perturb_samples=20, normalize=True)
    np.testing.assert_allclose(
        ours(model, x, maps, "infidelity", draws=20, perturbation=perturbation), expected, rtol=1e-4
    )


def test_sensitivity_matches_quantus(model, x):
    preset = iter([nudged(batch_of(model, x), draw, 0.1).numpy() for draw in range(3)])
    metric = quantus.MaxSensitivity(
        nr_samples=3, perturb_func=lambda arr, **_: next(preset).reshape(arr.shape), **QUIET
    )
    expected = theirs(metric, model, x, saliency(model, x.clone(), 1), explain_func=quantus_saliency, softmax=False)
    np.testing.assert_allclose(ours(model, x, saliency, "sensitivity", draws=3, radius=0.1), expected, rtol=1e-4)


def test_randomisation_matches_quantus(model, x, monkeypatch):
    random = randomised(Predictor.of(model).fast(x).around(model.requires_grad_(False)), 0).network
    assert not torch.equal(random[0].weight, model[0].weight)
    layers = "quantus.helpers.model.pytorch_model.PyTorchModel.get_random_layer_generator"
    monkeypatch.setattr(layers, lambda *_, **__: iter([("all", random)]))
    metric = quantus.MPRT(abs=False, **QUIET)
    scores = theirs(metric, model, x, saliency(model, x.clone(), 1), explain_func=quantus_saliency, softmax=False)
    np.testing.assert_allclose(ours(model, x, saliency, "randomisation"), scores.item()["all"], atol=1e-6)


@pytest.mark.parametrize(("metric", "oracle"), [("complexity", quantus.Complexity), ("sparseness", quantus.Sparseness)])
def test_shape_metrics_match_quantus(model, x, maps, metric, oracle):
    np.testing.assert_allclose(
        ours(model, x, maps - 0.3, metric), theirs(oracle(**QUIET), model, x, maps - 0.3), atol=1e-5
    )


@pytest.mark.parametrize(
    ("metric", "oracle", "convert"),
    [
        ("pointing_game", quantus.PointingGame, float),
        ("relevance_mass", quantus.RelevanceMassAccuracy, float),
        ("jaccard", quantus.RelevanceRankAccuracy, lambda share: share / (2 - share)),
    ],
)
def test_localisation_matches_quantus(model, x, maps, metric, oracle, convert):
    masks = torch.rand_like(x) > 0.5
    expected = theirs(oracle(**QUIET), model, x, maps, s_batch=masks.numpy().astype(float))
    np.testing.assert_allclose(ours(model, x, maps, metric, masks=masks), list(map(convert, expected)), atol=1e-6)


@pytest.mark.parametrize("metric", [name for name in BUILT_IN["metrics"] if name != "mosaic"])  # it has its own
def test_an_exact_explanation_beats_a_random_one(metric):
    """The model adds up a bright patch, whose pixels have falling weights."""
    x, mask = 0.1 * torch.rand(12, 1, 16, 16), torch.zeros(16, 16)
    x[..., 2:8, 9:15] += 1
    mask[2:8, 9:15] = torch.linspace(0.3, 0.05, 36).view(6, 6)
    model = nn.Sequential(nn.Flatten(), linear(*mask.flatten().tolist(), bias=-2.0))

    def exact(model, inputs, target):
        return model.network[1].weight.view(1, 16, 16) * inputs

    def random(model, inputs, target):
        return torch.stack(
            [torch.rand(256, generator=torch.Generator().manual_seed(int(1e5 * i.sum()))) for i in inputs]
        )

    scores = seann.evaluate(model, x, {"exact": exact, "random": random}, 1, [metric], masks=mask.expand(12, -1, -1))
    means = scores.groupby("method")["value"].mean()
    direction = SCALES[metric].better
    assert (means["exact"] - means["random"]) * (1 if direction == "higher" else -1) > 1e-3


def test_maps_that_say_nothing_are_never_rewarded(model, x, maps):
    masks = torch.ones(4, 12, 12)
    for metric in ("sparseness", "complexity", "faithfulness_correlation", "infidelity", "pointing_game", "jaccard"):
        assert np.isnan(ours(model, x, 0 * maps, metric, masks=masks)).all(), metric
    for metric in ("pointing_game", "relevance_mass", "jaccard"):
        assert np.isnan(ours(model, x, -maps, metric, masks=masks)).all(), metric
        assert np.isnan(ours(model, x, maps, metric, masks=0 * masks)).all(), metric
    assert ours(model, x, 1 + 0 * maps, "sparseness") == pytest.approx(0, abs=1e-9)
    assert np.isnan(ours(model, x, lambda _, inputs, __: 0 * inputs + 1, "sensitivity")).all()


def test_ties_are_broken_by_a_shuffle_and_not_by_position():
    model, x = linear(1, *[0] * 9), torch.rand(300, 10) + 1
    first_removed = ours(model, x, torch.ones(300, 10), "comprehensiveness", share=0.1) > 0
    assert 0.04 < first_removed.mean() < 0.18


def test_a_feature_is_a_cell_with_all_its_channels():
    seen = []
    x, model = torch.rand(1, 3, 7, 10) + 1, Predictor.of(lambda rows: seen.append(rows) or rows.flatten(1)[:, :2])
    model.accept(x)
    seen.clear()
    ours(model, x, torch.rand(1, 6), "deletion", options={"grid": (2, 3)})
    removed = torch.cat(seen) == 0
    assert (removed.all(1) == removed.any(1)).all()
    assert len({int(count) for count in removed.sum((1, 2, 3))}) == 7


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("road", "metrics.road: works on images only"),
        ("pointing_game", "metrics.pointing_game"),
        ("deleton", "did you mean 'deletion'"),
        ("sensitivity", "give a method as a function"),
    ],
)
def test_a_metric_that_does_not_fit_is_refused(metric, message):
    with pytest.raises(seann.InputError, match=message):
        ours(linear(1, 2), torch.ones(1, 2), torch.ones(1, 2), metric)


@pytest.mark.parametrize("metric", BUILT_IN["metrics"])
def test_a_blank_map_has_no_score(model, x, metric):
    assert np.isnan(
        ours(model, x, lambda _, inputs, __: 0 * inputs, metric, masks=x > 0.5, options={"background": x})
    ).all()


def test_randomisation_refuses_a_model_whose_weights_it_cannot_reach(model, x):
    with pytest.raises(seann.InputError, match="randomisation: needs a torch model"):
        ours(lambda inputs: model(inputs), x, saliency, "randomisation")


@pytest.mark.parametrize("size", [(1, 200), (200, 1), (3, 200)])
def test_the_blur_of_a_thin_image_runs_along_its_long_side(size):
    x = (torch.arange(200) % 2).float().view(-1, 1).expand(200, min(size))
    x = (x if size[0] == 200 else x.T)[None, None]
    assert (batch_of(nn.Flatten(), x).fill("blur") - 0.5).abs().max() < 0.05


def fails_for_negative_corners(x):
    return x.flatten(1)[:, :3] + x[:, :, 0, 0].sqrt()


@pytest.mark.parametrize("corner", [-1, 0])  # no output, and no gradient
def test_a_sample_that_the_model_fails_on_is_named_and_left_out(corner):
    x = 3 + torch.rand(40, 1, 4, 4)
    x[:, 0, 0, 0] += 9
    x[17, 0, 0, 0] = corner
    with pytest.warns(UserWarning, match=r"1 sample\(s\), which get a map of NaN: 17"):
        maps = seann.SEANN(fails_for_negative_corners).attribute(x)
    rest = torch.arange(40) != 17
    assert maps[17].isnan().all() and torch.equal(
        maps[rest], seann.SEANN(fails_for_negative_corners).attribute(x[rest])
    )
    with pytest.warns(UserWarning, match="which are left out: 17"):
        scores = seann.evaluate(fails_for_negative_corners, x, {"sea": maps, "x": x})
    assert seann.summarise(scores)[["n", "undefined"]].to_numpy().tolist() == [[39, 1]] * 6
    maps[3] = torch.nan
    with pytest.raises(seann.InputError, match=r"attributions\['sea'\]: maps hold NaN or infinity for sample 3"):
        seann.evaluate(fails_for_negative_corners, x, {"sea": maps})
