from itertools import combinations

import numpy as np
import pytest
import torch
from conftest import GOLDEN
from scipy.stats import spearmanr

import seann
from benchmarks.dense import Dense, dense_sea
from seann.basics.scaling import rescale
from seann.submodular.dsf import DSF
from seann.submodular.fitting import attribute, fit
from seann.submodular.greedy import greedy, greedy_in_blocks, top
from seann.submodular.heatmaps import bit_vectors
from seann.submodular.settings import Settings


@pytest.fixture
def precise_gains(monkeypatch):
    """The dense solver's gains without cancellation. From a constant start, weights differ in the 13th digit."""

    def gains(self, chosen, candidates):
        z, rise = self.layers[0](chosen), candidates @ self.layers[0].weight.T
        for layer in self.layers[1:]:
            z, rise = layer(z.sqrt()), (rise / ((z + rise).sqrt() + z.sqrt())).nan_to_num() @ layer.weight.T
        return rise[:, 0]

    monkeypatch.setattr(Dense, "gains", gains)


def fitted(heatmaps, **settings):
    chosen = Settings(**settings)
    return fit(heatmaps, bit_vectors(heatmaps, chosen.sizes(heatmaps.shape[2])), chosen)


@pytest.mark.parametrize("case", ["small_a", "small_b", "fashion_full"])
def test_matches_the_authors_solver(case):
    settings = dict(np.load(GOLDEN / f"{case}.npz"))
    heatmaps, loss, expected = (settings.pop(name) for name in ("heatmaps", "loss", "attribution"))
    losses = fitted(heatmaps.reshape(1, 3, -1), **settings, average=False)[1]
    np.testing.assert_allclose(losses[0], loss, rtol=0, atol=1e-6)
    np.testing.assert_allclose(
        seann.ensemble(heatmaps[None], **settings, average=False)[0], expected, rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(30))
def test_pruned_greedy_picks_what_dense_greedy_picks(precise_gains, seed):
    rng = np.random.default_rng(seed)
    n, widths = int(rng.integers(5, 60)), [(9,), (16, 8), (24, 12, 4)][seed % 3]
    dsf, dense = DSF.start(1, n, widths, (0.0, 1.0), seed), Dense(n, widths, 1.0)
    for weight, bias, layer in zip(dsf.weights, dsf.biases, dense.layers, strict=True):
        # As clamping leaves them: uneven, with many zeros, and units at the square root's corner.
        weight[:] = weight ** rng.integers(1, 5) * (rng.random(weight.shape) > 0.6 * rng.random())
        bias *= rng.random(bias.shape) > 0.5
        if weight.shape[1] == n:
            weight[0, 3] = weight[0, 1]
        layer.weight.data, layer.bias.data = torch.tensor(weight[0].T), torch.tensor(bias[0, 0])
    picks, gains = dense.greedy(torch.arange(n), n)
    ranking, ours = greedy(dsf, n)
    assert ranking[0, : len(picks)].tolist() == picks
    assert sorted(ranking[0]) == list(range(n))
    np.testing.assert_allclose(ours[0], gains + [0] * (n - len(picks)), atol=1e-10)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("init", [1.0, 0.3])
def test_the_collapsed_network_equals_the_full_one(precise_gains, real_heatmaps, average, init):
    heatmaps = rescale(real_heatmaps[:1, :, ::3, ::3].reshape(1, 3, -1))
    settings = {"thresholds": (2, 5, 9, 14), "widths": (32, 16, 4), "init": init, "average": average, "epochs": 30}
    expected, loss = dense_sea(torch.tensor(heatmaps[0]), **settings)
    dsf, losses = fitted(heatmaps, **settings)
    assert dsf.weights[0].shape == (1, 100, 1)
    np.testing.assert_allclose(losses[0], loss, rtol=1e-9)
    np.testing.assert_allclose(attribute(dsf, heatmaps)[0], expected, atol=1e-8)


@pytest.mark.parametrize("init", [1.0, (0.0, 0.5)])
@pytest.mark.parametrize("seed", range(3))
def test_trained_functions_are_monotone_and_submodular_and_greedy_is_near_the_best(init, seed):
    n = 9
    dsf = fitted(rescale(np.random.default_rng(seed).random((1, 3, n))), init=init, widths=(12, 6, 3), seed=seed)[0]
    subsets = np.arange(2**n)
    vectors = (subsets[:, None] >> np.arange(n) & 1).astype(float)
    f = dsf(vectors[None])[0]
    for a, b in combinations(1 << np.arange(n), 2):
        rest = subsets[subsets & (a | b) == 0]
        assert (f[rest | a] >= f[rest]).all() and (f[rest | b] >= f[rest]).all()
        assert (f[rest | a] - f[rest] >= f[rest | a | b] - f[rest | b] - 1e-10).all()
    for k, reached in enumerate(greedy(dsf, n).gains[0].cumsum(), 1):
        best = f[vectors.sum(1) == k].max() - f[0]
        assert (1 - 1 / np.e) * best <= reached <= best + 1e-10


def test_top_breaks_ties_as_a_stable_sort_does():
    values = np.random.default_rng(0).integers(0, 12, (40, 90)).astype(float)
    for k in (1, 7, 22, 90):
        np.testing.assert_array_equal(top(values, k), np.argsort(-values, axis=1, kind="stable")[:, :k])


def test_tied_thresholds_go_to_the_higher_mean_then_the_lower_index():
    heatmaps = np.array([[[1.0, 1, 1, 1, 0], [0, 0, 0.5, 0, 1]]])
    assert bit_vectors(heatmaps, np.array([1, 2]))[0, 0].tolist() == [[0, 0, 1, 0, 0], [1, 0, 1, 0, 0]]


def test_thresholds_fit_the_feature_count():
    paper = Settings(thresholds="Paper")
    assert paper.sizes(784).tolist() == list(range(5, 51, 5))
    assert paper.sizes(4 * 784).tolist() == list(range(20, 201, 20))
    assert paper.sizes(7).tolist() == [1, 2, 3, 4]
    assert Settings().sizes(200).tolist() == list(range(10, 200, 10))


@pytest.mark.parametrize(("init", "count"), [(1.0, 64), ((0, 0.1), 1)])
def test_the_default_map_follows_its_inputs_over_the_whole_ranking(real_heatmaps, init, count):
    means = rescale(real_heatmaps[:count].reshape(count, 3, -1)).mean(1)
    maps = seann.ensemble(real_heatmaps[:count], init=init).flatten(1).numpy()
    weaker = np.argsort(maps)[:, :392]
    assert np.mean([spearmanr(a, b).statistic for a, b in zip(maps, means, strict=True)]) > 0.95
    assert np.mean([spearmanr(a[w], b[w]).statistic for a, b, w in zip(maps, means, weaker, strict=True)]) > 0.7


@pytest.mark.parametrize("seed", range(4))
def test_greedy_in_blocks_starts_as_greedy_and_reaches_nearly_its_values(seed):
    dsf, sizes = DSF.start(1, 200, (24, 12, 4), (0.0, 1.0), seed), Settings().sizes(200)
    dsf.weights[0] **= 4
    exact, ranking = greedy(dsf, sizes[-1]), greedy_in_blocks(dsf, sizes).ranking[0]
    assert ranking[:10].tolist() == exact.ranking[0, :10].tolist() and len(set(ranking)) == sizes[-1]
    values = dsf(np.array([[np.isin(np.arange(200), ranking[:size]) for size in (0, *sizes)]], float))[0]
    assert (values[1:] - values[0] > 0.99 * exact.gains[0].cumsum()[sizes - 1]).all()


def test_the_top_features_survive_one_more_epoch_and_mirroring(real_heatmaps):
    def best(maps):
        return [set(row) for row in maps.flatten(1).topk(20).indices.tolist()]

    usual = best(seann.ensemble(real_heatmaps))
    for other in (seann.ensemble(real_heatmaps, epochs=51), seann.ensemble(real_heatmaps[..., ::-1]).flip(-1)):
        assert np.mean([len(a & b) for a, b in zip(usual, best(other), strict=True)]) >= 0.95 * 20


def test_a_map_is_the_same_alone_and_in_a_batch(real_heatmaps):
    assert torch.equal(seann.ensemble(real_heatmaps[:9])[7], seann.ensemble(real_heatmaps[7:8])[0])


@pytest.mark.parametrize("init", [1.0, (0.0, 0.2)])
@pytest.mark.parametrize(
    "heatmaps",
    [
        np.random.default_rng(0).integers(0, 2, (2, 3, 6, 9)),
        np.random.default_rng(1).random((2, 1, 5, 3)),
        np.random.default_rng(2).random((1, 4, 3)),
        -np.random.default_rng(3).random((1, 2, 2, 3, 4)),
    ],
    ids=["tied", "one heatmap", "three features", "negative volume"],
)
def test_awkward_heatmaps_give_maps_from_zero_to_one(heatmaps, init):
    maps = seann.ensemble(heatmaps, init=init, widths=(32, 16, 4), thresholds=[2, 50])
    assert maps.shape == (len(heatmaps), *heatmaps.shape[2:])
    assert (maps.flatten(1).amin(1) == 0).all() and (maps.flatten(1).amax(1) == 1).all()


@pytest.mark.parametrize("heatmaps", [np.zeros((1, 3, 4, 4)), np.full((1, 2, 7), 3.0), np.ones((2, 2, 1))])
def test_heatmaps_that_say_nothing_give_a_zero_map(heatmaps):
    assert not seann.ensemble(heatmaps).any()


def test_weights_clamped_to_zero_give_finite_maps(real_heatmaps):
    heatmaps = rescale(real_heatmaps[:8].reshape(8, 3, -1))
    dsf = fitted(heatmaps, init=0.05, average=False, thresholds="paper")[0]
    maps = attribute(dsf, heatmaps)
    assert (dsf.weights[0] == 0).any()
    assert np.isfinite(maps).all() and not maps[dsf.weights[0][..., 0] == 0].any()


@pytest.mark.parametrize("init", [0.0, 0.01, 0.02])
def test_a_fit_that_became_constant_is_refused(real_heatmaps, init):
    with pytest.raises(seann.InputError, match="constant function"):
        seann.ensemble(real_heatmaps[:4], init=init)


@pytest.mark.parametrize(
    ("heatmaps", "settings", "message"),
    [
        (np.array([[[1.0, 2]], [[np.nan, 1]]]), {}, "NaN or infinity for sample 1"),
        (np.ones((3, 9)), {}, r"expected \(samples, heatmaps, \*grid\)"),
        (np.ones((1, 0, 9)), {}, "shape"),
        (np.ones((1, 1, 300, 300)), {}, "90,000 features"),
        (np.ones((1, 2, 9)), {"epocs": 3}, "epocs"),
        (np.ones((1, 2, 9)), {"init": (1, 0)}, "low, high"),
    ],
)
def test_bad_input_is_named(heatmaps, settings, message):
    with pytest.raises(seann.InputError, match=message):
        seann.ensemble(heatmaps, **settings)
