"""Probed SEA-NN."""

import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients
from scipy.optimize import minimize
from torch import nn

import seann
from seann.config.heatmaps import GRADIENT_HEATMAPS
from seann.models import precision
from seann.models.predictor import Predictor
from seann.submodular.curves import fitted_to_curves
from seann.submodular.greedy import greedy


def redundant(x):
    """Columns 3 and 7 are copies of one strong feature, and column 5 is a weaker one of its own."""
    return 4 * torch.maximum(x[:, 3], x[:, 7]) + x[:, 5] - 2


class ForwardOnly:
    def predict(self, rows):
        return redundant(torch.from_numpy(rows)).numpy()


@pytest.mark.parametrize(
    ("model", "task"), [(redundant, "classification"), (redundant, "regression"), (ForwardOnly(), "regression")]
)
@pytest.mark.parametrize("source", ["FeatureAblation", "Random"])
def test_both_copies_of_a_redundant_feature_rank_above_irrelevant_ones(model, task, source):
    x = 1 + torch.rand(16, 12)
    x[:, 7] = x[:, 3]
    # Ablation sees neither copy, since the other covers for it, and noise sees nothing: the probing must find them.
    maps = seann.ProbedSEANN(model, {"map": {"class": source}}, task=task).attribute(x)
    irrelevant = maps[:, [0, 1, 2, 4, 6, 8, 9, 10, 11]].amax(1)
    assert (maps[:, [3, 7]].amin(1) > irrelevant).all()
    assert (maps[:, 5] > irrelevant).float().mean() >= 0.75


@pytest.mark.parametrize(("model", "task"), [(redundant, "classification"), (ForwardOnly(), "regression")])
@pytest.mark.parametrize("budget", [9, 200])
def test_it_spends_its_budget_and_no_more(model, task, budget):
    predictor = Predictor.of(model, task)
    seann.ProbedSEANN(predictor, {"map": {"class": "Random"}}, budget=budget).attribute(torch.rand(3, 12), 0)
    spent = predictor.meter.rows / 3
    assert budget - 4 < spent <= budget


def test_it_deletes_and_inserts_better_than_the_maps_that_it_starts_from():
    model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 196, 4))
    model[3].weight.data *= 20
    x = torch.rand(8, 1, 16, 16)
    maps = {"probed": seann.ProbedSEANN(model).attribute(x), "sea": seann.SEANN(model).attribute(x)}
    means = seann.evaluate(model, x, maps).groupby(["metric", "method"])["value"].mean()
    assert means["deletion", "probed"] < 0.6 * means["deletion", "sea"]
    assert 1 - means["insertion", "probed"] < 0.6 * (1 - means["insertion", "sea"])


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_top_values_add_up_to_what_the_model_loses_without_those_features(task):
    effects = torch.tensor([0.1, 3, 0.4, 0, 1.6, 0.05, 0.8, 0.2])
    x = 1 + 0.05 * torch.rand(6, 8)

    def model(rows):
        return rows @ effects - 6.5

    values, order = seann.ProbedSEANN(model, task=task).attribute(x, 1 if task == "classification" else 0).sort(1, True)
    assert (order[:, 0] == 1).all() and (values.diff() < 0).all()
    for count in (1, 2, 4, 8):
        left = model(x.scatter(1, order[:, :count], 0))
        lost = model(x) - left if task == "regression" else 1 - left.sigmoid() / model(x).sigmoid()
        torch.testing.assert_close(values[:, :count].sum(1), lost, rtol=0.08, atol=0)


@pytest.mark.parametrize("seed", range(5))
def test_the_fitted_curve_is_the_closest_concave_one(seed):
    rng = np.random.default_rng(seed)
    scores, sizes, losses = rng.random((1, 30)), np.array([1, 3, 8, 15, 30]), np.sort(rng.random((1, 5)))
    losses[0, 2] = np.nan if seed == 0 else losses[0, 2]
    dsf = fitted_to_curves(scores, sizes, losses)
    ranking, gains = greedy(dsf, 30)
    np.testing.assert_array_equal(ranking, np.argsort(-scores))
    assert (np.diff(gains) < 0).all() and gains.min() > 0
    steps = np.diff(np.cumsum(dsf.weights[0][0, ranking[0], 0])[sizes - 1], prepend=0)
    best = minimize(
        lambda slopes: np.nansum((np.cumsum(slopes * steps) - losses[0]) ** 2),
        np.ones(5),
        bounds=[(0, None)] * 5,
        constraints={"type": "ineq", "fun": lambda slopes: -np.diff(slopes)},
    )
    assert np.nansum((gains.cumsum()[sizes - 1] - losses[0]) ** 2) == pytest.approx(best.fun, abs=1e-4)


class Shifted(nn.Module):
    """For large inputs that lie around `level`."""

    def __init__(self, level):
        super().__init__()
        self.level = level
        self.layers = nn.Sequential(nn.Conv2d(1, 4, 8, 8), nn.Tanh(), nn.Flatten(), nn.Linear(4 * 18 * 18, 3))

    def forward(self, x):
        return self.layers(x - self.level)


@pytest.mark.parametrize(("level", "is_halved"), [(0, True), (1000, False)])
def test_lower_precision_is_used_only_where_it_holds(level, is_halved, monkeypatch):
    model, x = Shifted(level), level + torch.rand(2, 1, 144, 144)
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: False)
    exact = seann.ProbedSEANN(model, budget=16).attribute(x)
    monkeypatch.setattr(precision, "has_bfloat16", lambda _: True)
    found = seann.ProbedSEANN(model, budget=16).attribute(x)
    assert torch.equal(found, exact) != is_halved
    assert torch.stack([found.flatten(), exact.flatten()]).corrcoef()[0, 1] > 0.95
    assert torch.equal(seann.ProbedSEANN(model, budget=16).attribute(x[1:]), found[1:])


def test_a_large_input_costs_73_rows_by_default():
    predictor = Predictor.of(Shifted(0))
    seann.ProbedSEANN(predictor).attribute(torch.rand(1, 1, 144, 144), 0)
    assert 69 <= predictor.meter.rows <= 73


def test_the_default_steps_give_the_heatmap_of_fifty(cnn, images):
    def gradients(steps):
        found = IntegratedGradients(cnn.eval()).attribute(images, target=0, n_steps=steps)
        return found.abs().sum(1).flatten()

    steps = GRADIENT_HEATMAPS["ig"]["params"]["n_steps"]
    assert torch.stack([gradients(steps), gradients(50)]).corrcoef()[0, 1] > 0.995
