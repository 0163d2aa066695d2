"""Probed SEA-NN."""

import numpy as np
import pytest
import torch
from torch import nn

import seann
from seann.models.predictor import Predictor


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
    spent = (predictor.meter.rows - 1) / 3  # one row checks the target
    assert budget - 4 < spent <= budget


def test_it_deletes_and_inserts_better_than_the_maps_that_it_starts_from():
    model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 196, 4))
    model[3].weight.data *= 20
    x = torch.rand(8, 1, 16, 16)
    maps = {"probed": seann.ProbedSEANN(model).attribute(x), "sea": seann.SEANN(model).attribute(x)}
    means = seann.evaluate(model, x, maps).groupby(["metric", "method"])["value"].mean()
    assert means["deletion", "probed"] < 0.6 * means["deletion", "sea"]
    assert 1 - means["insertion", "probed"] < 0.6 * (1 - means["insertion", "sea"])
    np.testing.assert_array_equal(maps["probed"].flatten(1).aminmax(dim=1), [[0] * 8, [1] * 8])
