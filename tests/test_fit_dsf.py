"""A DSF that is fitted to a set function."""

import itertools

import numpy as np
import pytest
import torch

import seann


def planted(seed, n=20):
    """Any of one to three copies gives most of the response, and every feature a little."""
    rng = np.random.default_rng(seed)
    copies, weak = sorted(rng.choice(n, 1 + seed % 3, replace=False).tolist()), rng.normal(0, 0.2, n)
    return copies, lambda subsets: 8 * subsets[:, copies].any(1) + subsets @ weak


@pytest.mark.parametrize("seed", range(6))
def test_every_copy_is_found_grouped_and_credited_within_the_budget(seed):
    (copies, value), asked = planted(seed), []
    dsf = seann.fit_dsf(lambda subsets: asked.extend(map(tuple, subsets)) or value(subsets), 20, budget=32)
    assert len(set(asked)) == len(asked) == 32
    assert sorted(np.argsort(-dsf.credit)[: len(copies)]) == copies and dsf.groups == [copies] * (len(copies) > 1)
    unseen = np.random.default_rng(0).random((300, 20)) < 0.5
    assert np.var(dsf(unseen) - value(unseen)) < 0.05 * value(unseen).var() and dsf.r2 > 0.9
    assert dsf.ranking[0] in copies and dsf.gains[0] > 7 and dsf.gains[1] < 1


@pytest.mark.parametrize("seed", range(4))
def test_whatever_it_is_given_the_fit_is_submodular_and_its_gains_are_greedys(seed):
    table = np.random.default_rng(seed).normal(size=2**6) + 5 * (np.arange(2**6) & 3 > 0)
    dsf = seann.fit_dsf(lambda subsets: torch.from_numpy(table[subsets @ 2 ** np.arange(6)]), 6, 40, seed)
    every, single = np.array(list(itertools.product([False, True], repeat=6))), np.eye(6, dtype=bool)
    for first, second in itertools.combinations(single, 2):
        assert (dsf(every | first) + dsf(every | second) >= dsf(every | first | second) + dsf(every) - 1e-9).all()
    chosen = np.zeros(6, bool)
    for pick, gain in zip(dsf.ranking, dsf.gains, strict=True):
        rises = np.where(chosen, -np.inf, dsf(chosen | single) - dsf(chosen))
        assert rises[pick] == pytest.approx(rises.max()) == gain
        chosen[pick] = True


def test_groups_come_strongest_first_and_a_feature_may_speak_against():
    def value(subsets):
        return 3 * subsets[:, [0, 5]].any(1) + 7 * subsets[:, [2, 3, 9]].any(1) - 2 * subsets[:, 7]

    dsf = seann.fit_dsf(value, 12)
    assert dsf.groups == [[2, 3, 9], [0, 5]] and dsf.credit[7] == pytest.approx(-2, abs=0.05)


def test_a_slight_overlap_with_a_strong_feature_is_fitted_but_is_no_group():
    dsf = seann.fit_dsf(lambda subsets: 8 * subsets[:, 0] + 2 * subsets[:, [0, 3]].any(1), 8)
    assert dsf.groups == [] and dsf.credit[[0, 3]] == pytest.approx([10, 2], abs=0.1)


def test_noise_shows_in_the_reported_fit_and_nothing_in_a_constant():
    noise = np.random.default_rng(0)
    assert np.mean([seann.fit_dsf(lambda subsets: noise.normal(size=len(subsets)), 15).r2 for _ in range(3)]) < 0.2
    for n in (1, 9):
        dsf = seann.fit_dsf(lambda subsets: np.full(len(subsets), 2.0), n)
        assert dsf.groups == [] and not dsf.credit.any() and dsf(np.ones((1, n))) == 2


def test_duplicated_columns_of_a_table_are_grouped():
    def model(rows):
        return 6 * np.maximum(rows[:, 1], rows[:, 4]) + rows[:, 2]

    found = seann.explain(model, np.ones((1, 6)), background=np.zeros((3, 6)), method="FittedDSF", task="regression")
    assert found[0].groups == [[1, 4]]


@pytest.mark.parametrize(
    ("value", "n", "budget", "message"),
    [
        (np.sum, 5, 64, "one number each"),
        (lambda s: s[:, 0] * np.nan, 5, 64, "NaN"),
        (len, 0, 64, "n=0"),
        (len, 5, 2, "budget"),
    ],
)
def test_a_mistake_is_named(value, n, budget, message):
    with pytest.raises(seann.InputError, match=message):
        seann.fit_dsf(value, n, budget)
