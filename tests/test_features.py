"""Feature spaces against closed forms and SciPy, and methods that must find what was planted."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from spaces import CASES, Case
from test_contract import maps_of, scores_of
from torch import nn

import seann
from seann.features.blurring import blur
from seann.features.choice import space_for
from seann.features.columns import Columns
from seann.features.grid import Grid
from seann.features.tiling import Tiling


@pytest.mark.parametrize(
    ("shape", "separate", "expected"),
    [
        ((3, 224, 224), None, (28, 28)),
        ((1, 20, 100), None, (20, 28)),
        ((13, 64, 64), True, (13, 8, 8)),
        ((6, 100), None, (6, 100)),
        ((6, 100), False, (100,)),
        ((12, 5000), None, (12, 65)),
        ((1, 16000), None, (800,)),
        ((1, 64, 64, 64), None, (9, 9, 10)),
        ((2, 4, 128, 128), None, (4, 14, 14)),
    ],
)
def test_the_default_is_about_784_features(shape, separate, expected):
    assert Tiling.of(shape, None, separate).shape == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1, max_size=3), st.integers(1, 3), st.booleans()
)
def test_pooling_agrees_with_removal_on_any_grid(axes, channels, separate):
    size, cells = zip(*axes, strict=True)
    grid = Grid(Tiling.of((channels, *size), cells, separate))
    x = torch.rand(1, channels, *size, dtype=torch.float64) + 1
    lost = x.sum() - grid.remove(x, torch.eye(grid.n, dtype=torch.bool)[:, None]).flatten(1).sum(1)
    assert lost.min() >= 1 and torch.isclose(lost.sum(), x.sum())  # no cell is empty, and each value is in one
    if x[0].numel() > grid.n:
        pooled = grid.pool(x)[0].double()
        torch.testing.assert_close(pooled / pooled.sum(), lost / lost.sum(), rtol=1e-5, atol=0)
    maps = torch.rand(1, grid.n)
    again = grid.total(grid.lay(maps).expand_as(x))
    torch.testing.assert_close(again / again.sum(), maps.double() / maps.sum(), rtol=1e-5, atol=0)


@pytest.mark.parametrize("shape", [(3, 32, 32), (3, 64, 64), (2, 1001), (1, 11, 13, 20)])
def test_an_exact_map_is_wholly_faithful_on_uneven_cells(shape):
    model, x = nn.Sequential(nn.Flatten(), nn.Linear(math.prod(shape), 2)), torch.rand(3, *shape)
    exact = x * model[1].weight[1].detach().view(shape)
    scores = seann.evaluate(model, x, {"exact": exact}, 1, ["faithfulness_correlation"])
    np.testing.assert_allclose(scores["value"], 1, atol=1e-4)


@pytest.mark.parametrize("size", [(60,), (3000,), (30, 40), (24, 25, 26)])
def test_the_blur_is_scipys_along_any_axes(size):
    x = torch.rand(size, dtype=torch.float64)
    weights = gaussian_filter(np.ones(size), 2.5, mode="constant", truncate=12)
    expected = gaussian_filter(x.numpy(), 2.5, mode="constant", truncate=12) / weights
    np.testing.assert_allclose(blur(x[None], 2.5, len(size))[0], expected, atol=1e-9)


def test_a_removed_word_leaves_no_gap():
    case = CASES["words"]()
    ablation = maps_of("FeatureAblation", case)
    # "the film was not very good" scores 1.95. Without "very" it holds "not good", and falls by 3.2.
    np.testing.assert_allclose(ablation[0], [0.1, 0.3, -0.15, 0, 3.2, 2], atol=1e-6)
    assert ablation[1, 4:].tolist() == [0, 0]
    alone = Case(case.model, case.inputs[1:2, :4], type(case.features)(4))  # with no padding at all
    for metric in ("comprehensiveness", "sparseness"):
        assert scores_of(metric, alone, slice(1))[0] == pytest.approx(scores_of(metric, case, slice(None))[1])


@pytest.mark.parametrize("method", ["FeatureAblation", "ShapleyValueSampling", "KernelShap", "IntegratedGradients"])
def test_background_rows_give_a_linear_models_shapley_values(method):
    model, rows, x = nn.Linear(6, 1), torch.randn(5, 6) + 2, torch.randn(4, 6)
    expected = model.weight.detach() * (x - rows.mean(0))
    found = maps_of(method, Case(model, x, Columns(rows.shape[1], background=rows), "regression"))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_background_rows_are_averaged_after_the_model():
    rows, x = torch.randn(5, 2), torch.randn(3, 2)
    found = maps_of(
        "FeatureAblation",
        Case(lambda x: x[:, 0] ** 2 + x[:, 1], x, Columns(rows.shape[1], background=rows), "regression"),
    )
    torch.testing.assert_close(found[:, 0], x[:, 0] ** 2 - (rows[:, 0] ** 2).mean())


class Detector(nn.Module):
    """Class 1 is a bright patch in one channel, wherever it is."""

    def __init__(self, shape, channel):
        super().__init__()
        axes = len(shape) - 1
        self.convolution, self.relu = getattr(nn, f"Conv{axes}d")(shape[0], 1, 3, padding=1), nn.ReLU()
        nn.init.constant_(self.convolution.bias, -1)
        nn.init.zeros_(self.convolution.weight).data[0, channel] = 3.0**-axes

    def forward(self, x):
        evidence = self.relu(self.convolution(x)).flatten(1).sum(1) / 3 ** (x.ndim - 2)
        return torch.stack([torch.ones_like(evidence) / 2, evidence], 1)


PLANTED = {
    "a spike in one channel": ((4, 300), (2, slice(200, 205)), {}),
    "a blob in a volume": ((1, 18, 20, 22), (0, slice(3, 7), slice(12, 16), slice(15, 19)), {}),
    "a patch in one band": ((7, 24, 24), (5, slice(4, 9), slice(14, 19)), {"separate_channels": True}),
}


def planted(name):
    shape, where, options = PLANTED[name]
    x = 0.3 * torch.randn(2, *shape)
    for channel in range(shape[0]):  # the channels that the model ignores have a patch too, elsewhere
        x[(slice(None), *(where if channel == where[0] else (channel, *[slice(0, 3)] * (len(shape) - 1))))] += 4
    mask = torch.zeros_like(x, dtype=torch.bool)
    mask[(slice(None), *where)] = True
    return Detector(shape, where[0]), x, mask, options


@pytest.mark.parametrize("method", [seann.SEANN, seann.ProbedSEANN])
@pytest.mark.parametrize("has_gradient", [True, False])
@pytest.mark.parametrize("name", PLANTED)
def test_what_was_planted_is_found(name, has_gradient, method):
    network, x, mask, options = planted(name)
    model = network if has_gradient else lambda inputs: network(inputs).detach().numpy()
    maps = method(model, **options).attribute(x, 1)
    grid = space_for(x, **options)
    best = grid.pool(maps).argmax(1, keepdim=True)
    assert maps.shape == x.shape and grid.inside(mask).gather(1, best).all()
    scores = seann.evaluate(model, x, {"it": maps}, 1, ["pointing_game"], masks=mask, **options)
    assert scores["value"].min() > 0


@pytest.mark.parametrize("name", PLANTED)
def test_grad_cam_along_any_axes_is_the_layers_activation(name):
    network, x, *_ = planted(name)
    found = seann.CaptumExplainer(network, None, "LayerGradCam").explain(x, label=1)
    torch.testing.assert_close(found, network.convolution(x).relu().detach() / 3 ** (x.ndim - 2))


class Transformer(nn.Module):
    """Patches of a signal or a volume, after a class token."""

    def __init__(self, axes):
        super().__init__()
        self.patches, self.token = getattr(nn, f"Conv{axes}d")(2, 16, 4, 4), nn.Parameter(torch.randn(1, 1, 16))
        layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=True)
        self.encoder, self.head = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), nn.Linear(16, 3)

    def forward(self, x):
        tokens = torch.cat([self.token.expand(len(x), 1, 16), self.patches(x).flatten(2).mT], 1)
        return self.head(self.encoder(tokens)[:, 0])


def eeg_net():
    """A signal's channels as an image's rows, which a convolution then joins."""
    layers = nn.Conv2d(1, 4, (1, 5), padding=(0, 2)), nn.Conv2d(4, 6, (2, 1)), nn.ELU(), nn.AvgPool2d((1, 4))
    return nn.Sequential(
        nn.Unflatten(1, (1, 2)),
        *layers,
        nn.Conv2d(6, 6, (1, 3), padding=(0, 1)),
        nn.ELU(),
        nn.Flatten(),
        nn.LazyLinear(3),
    )


@pytest.mark.parametrize(
    ("build", "size", "cells", "first_token"),
    [
        (lambda: Transformer(1), (96,), (24,), 1),
        (lambda: Transformer(3), (12, 16, 20), (3, 4, 5), 1),
        (eeg_net, (96,), (24,), 0),
    ],
)
def test_grad_cam_finds_the_grid_of_other_architectures(build, size, cells, first_token):
    from seann.explainers import layers

    for seed in range(3):
        torch.manual_seed(seed)
        network, x = build(), torch.randn(2, 2, *size)
        network(x)
        explainer = seann.CaptumExplainer(network, None, "LayerGradCam")
        assert explainer.explain(x).shape == (2, 1, *size)
        layout = layers.find(explainer.model, x, None)[1]
        assert (layout.cells, layout.first_token) == (cells, first_token)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (lambda x: x.mean(1), (200, 3)),
        (lambda x: nn.functional.conv1d(x.mT, torch.ones(2, 5, 3)).mean(2), (20, 5)),
        (lambda x: x.mean((1, 2, 3)), (8, 9, 10, 3)),
    ],
)
def test_signals_and_volumes_with_channels_last_are_refused(model, shape):
    with pytest.raises(seann.InputError, match="channels last"):
        seann.SEANN(model).attribute(torch.randn(3, *shape))


def test_grad_cam_does_not_take_a_recurrent_networks_input_for_a_layer():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(3, 4, batch_first=True)

        def forward(self, x):
            return self.lstm(x.mT)[0][:, -1]

    with pytest.raises(seann.InputError, match="no late layer"):
        seann.CaptumExplainer(Recurrent(), None, "LayerGradCam").explain(torch.randn(2, 3, 50))
