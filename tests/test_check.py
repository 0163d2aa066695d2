"""Other people's models: what the check finds, against closed forms and the libraries' own answers."""

import copy

import numpy as np
import pandas as pd
import pytest
import torch
import zoo
from captum import attr
from lightgbm import Dataset, LGBMClassifier, train
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn
from zoo import Around

import seann
from seann.basics.seeds import global_seed
from seann.models import numerics
from seann.models.outputs import Reading
from seann.models.predictor import Predictor

ONES = torch.ones(1, 2)


def linear(*rows):
    layer = nn.Linear(len(rows[0]), len(rows), bias=False)
    layer.weight.data = torch.tensor(rows).float()
    return layer


def explain(model, method, x, label=None, task=None, **params):
    explainer = seann.CaptumExplainer(model, task, method)
    explainer.init_explainer(**params)
    return explainer.explain(x, label=label)


def score(model, x, maps, metric, target=None, **options):
    return seann.evaluate(model, x, {"m": maps}, target, [metric], **options)["value"].to_numpy()


def findings(model, x, **declared):
    predictor = Predictor.of(model, **declared)
    predictor.accept(x)
    return predictor.findings


LABELS = linear([3, 0], [0, 8])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (nn.Sequential(LABELS, nn.Sigmoid()), {}),
        (nn.Sequential(LABELS, nn.Sigmoid()), {"task": "classification"}),
        (nn.Sequential(LABELS, nn.LogSigmoid()), {}),
        (LABELS, {"task": "multilabel"}),
        (LABELS, {"task": "Multi-label"}),
        (lambda x: 1 / (1 + (-LABELS(x)).exp()), {"task": "multilabel"}),
        (lambda x: LABELS(x).sigmoid().detach().numpy(), {"task": "multilabel"}),
        (linear([3, 0]), {"task": "multilabel"}),
    ],
)
def test_each_label_has_its_own_probability(model, options):
    maps = torch.tensor([[1.0, 0]])
    assert score(model, ONES, maps, "comprehensiveness", 0, **options) == pytest.approx(0.4526, abs=1e-4)
    assert score(model, ONES, maps, "auc_tp", 0, **options) == pytest.approx(0.25)  # its logit runs 3, 0, 0
    assert seann.ProbedSEANN(model, **options).attribute(ONES, 0)[0].tolist() == pytest.approx([0.475, 0], abs=2e-3)


def test_the_target_picks_one_of_several_numbers():
    model, x = linear([1, -4, 2], [5, 0, 1]), torch.ones(1, 3)
    for target, largest in ((0, 4), (1, 5)):
        exact = explain(model, "IntegratedGradients", x, target, "regression")
        torch.testing.assert_close(exact.float(), model.weight.data[target, None])
        assert score(model, x, exact, "comprehensiveness", target, task="regression") == pytest.approx(largest)
        for method in (seann.SEANN, seann.ProbedSEANN):
            assert method(model, task="regression").attribute(x, target).abs().argmax() == 1 - target
    with pytest.raises(seann.InputError, match="returns 2 numbers a sample; pick one with `target`"):
        seann.SEANN(model, task="regression").attribute(x)


def test_log_probabilities_are_explained_by_their_logits():
    model = nn.Sequential(linear([6, 1], [6, -4]), nn.LogSoftmax(1))
    assert explain(model, "InputXGradient", ONES).tolist() == [[6, 1]]


def by_hand(z):
    return z.exp() / z.exp().sum(1, keepdim=True)


@pytest.mark.parametrize(
    ("outputs", "probabilities"),
    [
        (3, by_hand),
        (3, lambda z: (z.softmax(1) + (2 * z).softmax(1)) / 2),
        (3, lambda z: z.softmax(1).detach().numpy()),
        (3, lambda z: z.softmax(1).tolist()),
        (1, lambda z: 1 / (1 + (-z).exp())),
        (1, lambda z: (z.sigmoid() + (2 * z).sigmoid()) / 2),
        (1, lambda z: z.sigmoid_()),
        (1, lambda z: z.sigmoid()[:, 0].detach().numpy()),
        (1, lambda z: torch.cat([1 - z.sigmoid(), z.sigmoid()], 1)),
    ],
)
def test_probabilities_are_never_squashed_twice(outputs, probabilities, images):
    network = zoo.plain(outputs)
    expected = torch.as_tensor(probabilities(network(images))).detach().reshape(5, -1)[:, -1]
    torch.testing.assert_close(
        Predictor.of(Around(lambda n, x: probabilities(n(x)), network))(images).softmax(1)[:, -1], expected
    )


def test_percentages_are_probabilities(images):
    found = Predictor.of(Around(lambda n, x: 100 * n(x).softmax(1)))(images)
    torch.testing.assert_close(found.softmax(1), zoo.plain()(images).softmax(1))


@pytest.mark.parametrize("outputs", [1, 3])
def test_logits_that_happen_to_lie_between_0_and_1_stay_logits(outputs):
    model, x = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, outputs)), torch.randn(6, 4)
    model[2].weight.data *= 0.01
    model[2].bias.data[:] = 0.4
    assert findings(model, x).reading.returns == "logits"
    assert findings(lambda x: x[:, :outputs].numpy(), torch.rand(6, 4)).reading.returns == "logits"
    assert findings(nn.Sequential(model, nn.Tanh()), x, returns="logits").reading.returns == "logits"


def test_classes_are_not_taken_as_labels(images):
    with pytest.raises(seann.InputError, match="add up to 1"):
        findings(zoo.DISGUISED["softmax"](), images, task="multilabel")


RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["strong one", "weak", "idle"])
SIGNAL = (3 * FRAME["strong one"] + 0.5 * FRAME["weak"]).to_numpy()
X = FRAME.to_numpy()


@pytest.mark.parametrize("classes", [[1, 2, 3], ["b", "c", "a"], [0.5 * 2, 5.0, 7.0]])
def test_a_target_is_an_estimators_own_label(classes):
    model = LogisticRegression().fit(X, np.array(classes)[np.digitize(SIGNAL, [-1, 1])])
    x, emptied = X[:4], np.zeros((1, 3))
    for label in classes:
        place = model.classes_.tolist().index(label)
        expected = model.predict_proba(x)[:, place] - model.predict_proba(emptied)[:, place]
        metrics = {"comprehensiveness": {"params": {"share": 1}}}
        for target in (label, [label] * 4, np.array([label] * 4), pd.Series([label] * 4)):
            np.testing.assert_allclose(
                seann.evaluate(model, x, {"m": x}, target, metrics)["value"], expected, atol=1e-5
            )
        # A target that we hand to a function means the same output, whichever model it is passed back with.
        methods = {
            "given": explain(model, "FeatureAblation", x, label),
            "ours": lambda own, inputs, target: explain(own, "FeatureAblation", inputs, target),
            "theirs": lambda _, inputs, target: explain(model, "FeatureAblation", inputs, target),
        }
        scores = seann.evaluate(model, x, methods, label, ["complexity"]).pivot(
            index="sample", columns="method", values="value"
        )
        assert (scores.nunique(axis=1) == 1).all()
    for wrong in (0 if classes[0] == 1 else 3, "d"):
        with pytest.raises(seann.InputError, match="target must be one of the model's classes"):
            seann.SEANN(model).attribute(x, wrong)


def test_the_predicted_class_is_the_estimators_own():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.95).fit(X, SIGNAL > 0)
    assert (model.predict(X) != model.predict_proba(X).argmax(1)).sum() > 20
    predictor = Predictor.of(model)
    assert predictor.targets(predictor.accept(X)).tolist() == model.predict(X).astype(int).tolist()
    maps = np.tile([3, 2, 1], (len(X), 1))
    agreement = [model.predict(X * (np.arange(3) >= gone)) == model.predict(X) for gone in range(4)]
    np.testing.assert_allclose(
        score(model, X, maps, "auc_tp"), np.trapezoid(1.0 * np.array(agreement), dx=1 / 3, axis=0)
    )


@pytest.mark.filterwarnings("ignore:Stochastic")
@pytest.mark.parametrize("model", [RandomForestClassifier(10, random_state=0), MLPClassifier(random_state=0)])
def test_an_estimator_of_several_labels(model):
    model.fit(X, 1 * (X[:, :2] > 0))
    own = model.predict_proba(X[:9])
    own = np.stack([label[:, 1] for label in own], 1) if isinstance(own, list) else own
    np.testing.assert_allclose(Predictor.of(model)(torch.tensor(X[:9])).sigmoid(), own, atol=1e-5)
    assert [seann.SEANN(model).attribute(X[:30], label).abs().mean(0).argmax() for label in (0, 1)] == [0, 1]


QUIET = {"verbose": -1, "num_threads": 1}
BY_NAME = make_column_transformer((StandardScaler(), ["weak", "strong one", "idle"]))


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (lambda: LogisticRegression().fit(FRAME, SIGNAL > 0), {}),
        (lambda: LogisticRegression().fit(FRAME, SIGNAL > 0).predict_proba, {}),
        (lambda: LogisticRegression().fit(FRAME, SIGNAL > 0).decision_function, {}),
        (lambda: LinearRegression().fit(FRAME, SIGNAL), {}),
        (lambda: LinearRegression().fit(FRAME, SIGNAL).predict, {}),
        (lambda: make_pipeline(BY_NAME, SVC()).fit(FRAME, SIGNAL > 0), {}),
        (lambda: LGBMClassifier(**QUIET).fit(FRAME, SIGNAL > 0), {}),
        (lambda: train(QUIET, Dataset(FRAME, SIGNAL)), {"task": "regression"}),
        (lambda: train(QUIET | {"objective": "binary"}, Dataset(FRAME, SIGNAL > 0)), {"task": "classification"}),
        (lambda: train(QUIET | {"objective": "multiclass", "num_class": 2}, Dataset(FRAME, SIGNAL > 0)), {}),
        (lambda: lambda frame: 3 * frame["strong one"] + frame["weak"] / 2, {"task": "regression"}),
    ],
)
def test_a_data_frames_columns_reach_the_model_by_name(fit, options):
    model, x = fit(), FRAME[:20].abs() + 0.5
    shuffled = x[["idle", "strong one", "weak"]]
    maps = seann.SEANN(model, ["FeatureAblation"], **options).attribute(shuffled)
    assert maps.mean(0).argmax() == 1
    torch.testing.assert_close(maps[:, 1], seann.SEANN(model, ["FeatureAblation"], **options).attribute(x)[:, 0])
    given = pd.DataFrame(RNG.random((20, 3)), columns=x.columns)
    np.testing.assert_allclose(*(score(model, frame, given, "deletion", **options) for frame in (x, shuffled)))


@pytest.mark.parametrize(
    ("model", "x", "options", "message"),
    [
        (
            LogisticRegression().fit(FRAME, SIGNAL > 0),
            FRAME.rename(columns={"idle": "id"}),
            {},
            r"\['idle'\].*\['id'\]",
        ),
        (LogisticRegression().fit(X, SIGNAL > 0), FRAME.assign(idle="text"), {}, "zero means nothing.*background"),
        (LogisticRegression().fit(X, SIGNAL > 0), X[:, :2], {}, "fails on a batch"),
        (LogisticRegression().fit(X, SIGNAL > 0), X, {"task": "regression"}, "does classification"),
        (LinearRegression().fit(X, SIGNAL), X, {"task": "classification"}, "does regression"),
        (LogisticRegression(), X, {}, "not fitted"),
        (SVC(decision_function_shape="ovo").fit(X, np.digitize(SIGNAL, [-1, 1])), X, {}, "'ovr'"),
    ],
)
def test_an_estimator_that_does_not_fit_is_refused(model, x, options, message):
    with pytest.raises(seann.InputError, match=message):
        seann.SEANN(model, **options).attribute(x)


class Embedded(nn.Module):
    """Column 0 is a category with the effects 0, 9 and 9."""

    def __init__(self, lookup):
        super().__init__()
        self.effects, self.rest, self.lookup = (
            nn.Embedding.from_pretrained(torch.tensor([[0.0], [9], [9]])),
            linear([0.01, 0.02]),
            lookup,
        )

    def forward(self, x):
        return self.lookup(self.effects, x[:, 0]) + self.rest(x[:, 1:])


@pytest.mark.parametrize(
    "lookup",
    [
        lambda table, column: table(column.long()),
        lambda table, column: table.weight[column.to(torch.int64)],
        lambda table, column: 9 * (column[:, None] > 0.5),
        lambda table, column: 9 * column[:, None].round(),
        lambda table, column: 9 * column[:, None].sign(),
        lambda table, column: table(torch.bucketize(column.contiguous(), torch.tensor([0.5, 1.5]))),
        lambda table, column: table(zoo.Identity.apply(column).long()),
    ],
)
@pytest.mark.parametrize("export", [False, True])
def test_a_column_that_the_gradient_cannot_see_leads_all_the_same(lookup, export):
    model, x = Embedded(lookup), torch.ones(1, 3)
    if export and "Identity" not in lookup.__code__.co_names:
        model = zoo.exported(model, [3])
    for method in (seann.SEANN, seann.ProbedSEANN):
        assert method(model, task="regression").attribute(x).abs().argmax() == 0
    # The finding doesn't hang on the samples: in this one the category has no effect.
    assert findings(model, torch.tensor([[0.0, 1, 1]]), task="regression").gradient_fault


@pytest.mark.parametrize(
    "step",
    [
        lambda h: zoo.Identity.apply(h, torch.sign),
        lambda h: zoo.Identity.apply(h, torch.round),
        lambda h: h + (h.round() - h).detach(),
        lambda h: h.sign().detach() - h.detach() + h,
        lambda h: torch.fake_quantize_per_tensor_affine(h, 0.25, 0, -8, 7),
    ],
)
def test_a_straight_through_gradient_is_kept(step, images):
    model = Around(lambda n, x: n[1:](step(n[0](x))))
    for method in ("InputXGradient", "IntegratedGradients"):
        expected = getattr(attr, method)(model).attribute(images.clone().requires_grad_(), target=1).detach().float()
        assert expected.abs().max() > 0.01
        torch.testing.assert_close(explain(model, method, images, 1).float(), expected, atol=1e-5, rtol=1e-3)


def test_a_rewrite_that_changes_the_gradient_is_dropped(cnn, images, monkeypatch):
    monkeypatch.setattr(
        "seann.models.rewrite.fused", lambda n: Around(lambda n, x: n(zoo.Identity.apply(x, torch.clone, 2)), n)
    )
    expected = attr.Saliency(copy.deepcopy(cnn).eval()).attribute(images.clone().requires_grad_(), 1)
    torch.testing.assert_close(explain(cnn, "Saliency", images, 1), expected)


@pytest.mark.parametrize("seed", range(12))
def test_a_harmless_step_outside_autograd_is_no_fault(seed):
    torch.manual_seed(seed)
    layers = [layer for _ in range(1 + seed) for layer in (nn.Linear(24, 24), nn.LayerNorm(24), nn.ReLU())]
    model = Around(lambda n, x: n(x * (x > 0)) + 10.0 ** (seed % 4), nn.Sequential(*layers, nn.Linear(24, 3)))
    assert findings(model, 3 * torch.randn(1 + seed % 5, 24)).gradient_fault is None


@pytest.mark.parametrize("activation", [nn.SiLU, nn.ReLU6, nn.GELU, nn.Tanh, nn.LeakyReLU])
@pytest.mark.parametrize("method", ["GuidedBackprop", "Deconvolution", "GuidedGradCam"])
def test_guided_methods_refuse_other_activations(method, activation, images):
    model = zoo.plain()
    model[1], model[3] = activation(), activation() if activation is nn.Tanh else nn.ReLU()
    with pytest.raises(seann.InputError, match="defined for ReLU networks"):
        explain(model, method, images)


@pytest.mark.parametrize(
    "pool", [nn.MaxPool2d(2), nn.MaxPool2d(3, 2, 1), nn.AdaptiveMaxPool2d((4, 6)), lambda h: torch.max_pool2d(h, 2)]
)
@pytest.mark.parametrize("activation", [torch.relu, nn.GELU(), nn.SiLU(inplace=True)])
def test_deeplift_adds_up_through_pools_and_any_activation(pool, activation):
    layers = nn.ModuleList([nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 8, 3, padding=1), nn.Linear(192, 2)])
    model = Around(lambda n, x: n[2](pool(activation(n[1](pool(activation(n[0](x)))))).flatten(1)), layers)
    x = torch.rand(20, 3, 16, 24)
    change = (model(x) - model(0 * x))[:, 1].detach()
    torch.testing.assert_close(explain(model, "DeepLift", x, 1).sum((1, 2, 3)), change, atol=1e-5, rtol=1e-4)


@torch.no_grad()
def test_deeplift_gives_a_windows_change_to_the_larger_maximum(images):
    model = nn.Sequential(nn.Conv2d(2, 6, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(144, 3))
    sums = model[0](images), model[0](0 * images)
    (own, at), (base, base_at) = (nn.functional.max_pool2d(z.relu(), 2, return_indices=True) for z in sums)
    shares = nn.functional.max_unpool2d(
        (own - base) * model[4].weight[2].view(6, 4, 6), at.where(own >= base, base_at), 2
    )
    expected = images * nn.functional.conv_transpose2d(shares / (sums[0] - sums[1]), model[0].weight, padding=1)
    torch.testing.assert_close(explain(model, "DeepLift", images, 2), expected)


def test_deeplift_names_a_step_that_it_has_no_rule_for():
    with pytest.raises(seann.InputError, match="no rule for, such as a layer norm"):
        explain(nn.Sequential(nn.Linear(5, 20), nn.LayerNorm(20), nn.Linear(20, 2)), "DeepLift", torch.randn(3, 5), 0)


@pytest.mark.parametrize("columns", [[2, 0, 1], [0, 5, 9], np.array([1, 2, 0])])
def test_columns_in_any_order_change_nothing(columns):
    model, x, regression = linear([9, 1, 2]), torch.ones(1, 3), {"task": "regression"}
    maps = seann.SEANN(model, columns=columns, **regression).attribute(x)
    assert maps.argsort().tolist() == [[1, 2, 0]]
    assert score(model, x, maps, "comprehensiveness", columns=columns, **regression) == 9


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_works_also_where_the_model_insists_on_it(dtype, images):
    x, network = images.to(dtype), zoo.plain().to(dtype)
    expected = explain(zoo.plain(), "Saliency", x.float(), 1)
    for model in (Around(lambda n, x: n(x.to(dtype)), network), lambda x: network(x)):
        assert (explain(model, "Saliency", x, 1) - expected).norm() < 0.1 * expected.norm()
        assert seann.SEANN(model).attribute(x).isfinite().all()


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad, lambda: torch.autocast("cpu")])
def test_the_callers_mode_changes_nothing(mode, images):
    def everything(x):
        model = zoo.plain()
        maps = {"sea": seann.ProbedSEANN(model, budget=8).attribute(x), "cam": explain(model, "LayerGradCam", x)}
        maps["again"] = lambda model, inputs, target: attr.Saliency(model).attribute(inputs.requires_grad_(), target)
        return seann.evaluate(model, x, maps, metrics=["deletion", "sensitivity"])

    with mode():
        found = everything(images.clone())
    pd.testing.assert_frame_equal(found, everything(images))


def test_arrays_work_wherever_tensors_do(images):
    for method in ("Saliency", "Occlusion", "LayerGradCam"):
        assert torch.equal(explain(zoo.plain(), method, images.numpy()), explain(zoo.plain(), method, images))


@pytest.mark.parametrize(
    "model",
    [
        nn.Sequential(nn.Conv2d(3, 2, 3), nn.AdaptiveAvgPool2d(1)),
        Around(lambda n, x: n(x.permute(0, 3, 1, 2)), nn.Sequential(nn.Conv2d(3, 2, 3), nn.AdaptiveAvgPool2d(1))),
        lambda x: x.numpy().mean((1, 2)) - 1,
    ],
)
def test_channels_last_images_are_refused(model):
    with pytest.raises(seann.InputError, match=r"channels last.*movedim"):
        seann.SEANN(model).attribute(torch.rand(2, 16, 20, 3))


def test_a_narrow_image_of_many_bands_is_not():
    model = nn.Sequential(nn.Conv2d(8, 2, 3), nn.AdaptiveAvgPool2d(1))
    assert seann.SEANN(model).attribute(torch.rand(2, 8, 8, 3)).shape == (2, 8, 8, 3)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: seann.SEANN(m).attribute((x, x)),
        lambda m, x: seann.SEANN(m).attribute([x[0], x[1, :1]]),
        lambda m, x: seann.SEANN(m).attribute("photo.jpg"),
        lambda m, x: seann.SEANN(m).attribute(None),
        lambda m, x: seann.SEANN(m).attribute(x[0]),
        lambda m, x: seann.SEANN(m).attribute(x.cfloat()),
        lambda m, x: seann.SEANN(m).attribute(x, "cat"),
        lambda m, x: seann.SEANN(m).attribute(x, 0.5),
        lambda m, x: seann.SEANN(m).attribute(x, []),
        lambda m, x: seann.SEANN(m).attribute(x, {"a": 1}),
        lambda m, x: seann.SEANN(m, 3),
        lambda m, x: seann.SEANN(m, ["Salency"]).attribute(x),
        lambda m, x: seann.SEANN(m, [attr.Saliency(m)]).attribute(x),
        lambda m, x: seann.SEANN(m, {"e": {"class": "Saliency", "params": 3}}),
        lambda m, x: seann.SEANN(m, {"e": {"class": "IntegratedGradients", "params": {"n_steps": 0}}}).attribute(x),
        lambda m, x: seann.SEANN(m, grid=0),
        lambda m, x: seann.SEANN(m, grid=(2, 3, 4)).attribute(x),
        lambda m, x: seann.SEANN(m, rows=0),
        lambda m, x: seann.SEANN(m, seed=-1),
        lambda m, x: seann.SEANN(m, task="segmentation"),
        lambda m, x: seann.SEANN(m, columns=["a"]),
        lambda m, x: seann.CaptumExplainer(m, "classify"),
        lambda m, x: seann.CaptumExplainer(m, None, attr.Saliency),
        lambda m, x: explain(m, "Saliency", x, n_steps=3),
        lambda m, x: explain(m, "Saliency", x, noise_draws=0),
        lambda m, x: explain(m, "Saliency", x, torch.full((5,), 7)),
        lambda m, x: explain(m, "IntegratedGradients", x, baselines=[1, 2]),
        lambda m, x: explain(nn.Linear(2, 2), "LayerGradCam", ONES),
        lambda m, x: seann.evaluate(m, x, x),
        lambda m, x: seann.evaluate(m, x, {}),
        lambda m, x: seann.evaluate(m, x[:0], {"m": x[:0]}),
        lambda m, x: seann.evaluate(m, x, {"m": x[:2]}),
        lambda m, x: seann.evaluate(m, x, {"m": None}),
        lambda m, x: seann.evaluate(m, x, {"m": lambda inputs: inputs}),
        lambda m, x: seann.evaluate(m, x, {"m": x}, metrics=[]),
        lambda m, x: seann.evaluate(m, x, {"m": x}, metrics=3),
        lambda m, x: seann.evaluate(m, x, {"m": x}, metrics=[len]),
        lambda m, x: seann.evaluate(m, x, {"m": x}, ids="aabcd"),
        lambda m, x: seann.evaluate(m, x, {"m": x}, ids=3),
        lambda m, x: seann.evaluate(m, x, {"m": x}, value_range=1),
        lambda m, x: seann.evaluate(m, x, {"m": x}, masks=x[..., :5]),
        lambda m, x: seann.summarise(x),
        lambda m, x: seann.summarise(seann.evaluate(m, x, {"m": x}), {"deletion": "down"}),
        lambda m, x: seann.compare(pd.concat([seann.evaluate(m, x, {"m": x})] * 2)),
        lambda m, x: seann.ensemble("maps"),
        lambda m, x: seann.load_maps("nowhere", "sea"),
    ],
)
def test_bad_input_raises_our_own_error(call, images):
    with pytest.raises(seann.InputError):
        call(zoo.plain(), images)


def switches():
    backends = torch.backends
    return [backend.fp32_precision for backend in (backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul)]


@pytest.mark.parametrize(
    "lower",
    [
        lambda: torch.set_float32_matmul_precision("high"),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
    ],
)
def test_the_api_runs_without_tf32_and_gives_the_setting_back(lower, images):
    seen, network = set(), zoo.plain()
    with numerics.full_precision():  # puts this test's change back
        lower()
        before = switches()
        seann.SEANN(lambda x: seen.update(switches()) or network(x)).attribute(images[:1])
        assert seen == {"ieee"} and switches() == before and "tf32" in before


def test_a_gpu_is_started_before_it_is_seeded(monkeypatch):
    from seann.pipeline.steps.runtime import choose_device

    events = []
    fakes = {"is_available": lambda: True, "init": lambda: events.append("started"), "device_count": lambda: 1}
    fakes |= {"is_initialized": lambda: "started" in events, "manual_seed_all": lambda _: events.append("seeded")}
    fakes |= {"get_rng_state": lambda _: None, "set_rng_state": lambda *_: None}
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    choose_device("auto", None)
    with global_seed(0):
        assert events == ["started", "seeded"]


def test_only_the_model_runs_on_a_device_without_float64(monkeypatch):
    assert numerics.working_device(torch.device("mps")).type == "cpu"
    monkeypatch.setattr("seann.models.predictor.working_device", lambda _: torch.device("cpu"))
    predictor, seen = Predictor.of(nn.Linear(2, 2, device="meta")), []
    predictor.network.forward = lambda x: seen.append(x.device.type) or torch.ones(len(x), 2)
    assert Reading().logits(predictor.network, predictor.place(ONES)).is_cpu and seen == ["meta"]


def test_dir_lists_the_public_names():
    assert dir(seann) == sorted(seann.__all__) and all(getattr(seann, name) for name in dir(seann))
