"""Grad-CAM's default layer. `python -m benchmarks.families` sweeps whole libraries."""

import pytest
import timm
import torch
import zoo
from captum import attr
from test_check import explain
from torch import nn
from torch.nn.functional import interpolate
from zoo import Around

import seann


def by_hand(model, layer, x, arrange):
    kept = []
    with layer.register_forward_hook(lambda *call: kept.append(call[2])):
        (slopes,) = torch.autograd.grad(model(x)[:, 1].sum(), kept)
    cam = (arrange(slopes).mean((2, 3), keepdim=True) * arrange(kept[0])).sum(1, keepdim=True)
    return interpolate(cam.detach(), x.shape[2:], mode="bilinear")


def assert_same(model, x, expected):
    found = explain(model, "LayerGradCam", x, 1, relu_attributions=False)
    assert (found - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("seed", range(3))
def test_a_corner_marker_is_found_behind_a_pool_and_a_head_that_weighs_places(seed):
    torch.manual_seed(seed)
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.AdaptiveMaxPool2d(4), nn.Flatten(), nn.Linear(128, 2)
    )
    x, labels = 0.5 * torch.rand(40, 3, 32, 32), torch.arange(40) % 2
    x[1::2, :, :6, :6] = 1
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(120):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), labels).backward()
        optimiser.step()
    maps = explain(model, "LayerGradCam", x[1::2], 1)
    assert (maps[..., :8, :8].sum((1, 2, 3)) / maps.sum((1, 2, 3))).mean() > 0.5  # in a sixteenth of the image


@pytest.mark.parametrize(
    ("name", "layer", "side"),
    [
        ("convit_tiny", "blocks.11.norm1", 14),
        pytest.param("tnt_s_patch16_224", "blocks.11.norm_out", 14, marks=pytest.mark.slow),
    ],
)
def test_an_attention_matrix_or_an_inner_transformer_is_not_the_grid(name, layer, side):
    model, x = timm.create_model(name, num_classes=3).eval(), torch.randn(2, 3, 224, 224)
    expected = by_hand(model, model.get_submodule(layer), x, lambda t: t[:, 1:].mT.unflatten(2, (side, side)))
    assert_same(model, x, expected)


class Tokens(nn.Module):
    """One attention block over 4 x 6 patches, with two extra tokens before or after them."""

    def __init__(self, extras_first, batch_first):
        super().__init__()
        self.extras_first, self.batch_first = extras_first, batch_first
        self.embed, self.extras = nn.Conv2d(3, 16, 4, 4), nn.Parameter(torch.randn(1, 2, 16))
        self.norm, self.attention = nn.LayerNorm(16), nn.MultiheadAttention(16, 2, batch_first=batch_first)
        self.last_norm, self.head = nn.LayerNorm(16), nn.Linear(16, 3)

    def forward(self, x):
        parts = [self.extras.expand(len(x), -1, -1), self.embed(x).flatten(2).mT]
        tokens = torch.cat(parts if self.extras_first else parts[::-1], 1)
        tokens = tokens if self.batch_first else tokens.transpose(0, 1)
        normed = self.norm(tokens)
        tokens = self.last_norm(tokens + self.attention(normed, normed, normed)[0])
        return self.head(tokens.select(int(self.batch_first), 0 if self.extras_first else -1))

    def arrange(self, tokens):
        tokens = tokens if self.batch_first else tokens.transpose(0, 1)
        return (tokens[:, 2:] if self.extras_first else tokens[:, :-2]).mT.unflatten(2, (4, 6))


@pytest.mark.parametrize("extras_first", [True, False])
@pytest.mark.parametrize("batch_first", [True, False])
def test_tokens_in_any_usual_order(extras_first, batch_first):
    model, x = Tokens(extras_first, batch_first).eval(), torch.randn(3, 3, 16, 24)
    assert_same(model, x, by_hand(model, model.norm, x, model.arrange))


def test_a_cube_of_channels_last_is_not_read_as_channels_first():
    layers = nn.Sequential(nn.Conv2d(3, 8, 2, 2), nn.LayerNorm(8), nn.Linear(8, 3))
    model, x = (
        Around(lambda n, x: n[2](n[1](n[0](x).permute(0, 2, 3, 1)).mean((1, 2))), layers),
        torch.randn(2, 3, 16, 16),
    )
    assert_same(model, x, by_hand(model, layers[1], x, lambda t: t.permute(0, 3, 1, 2)))


def test_a_sum_of_branches_is_taken_whole():
    layers = nn.ModuleList(
        [nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(3, 4, 1), nn.AdaptiveAvgPool2d(1), nn.Linear(4, 3)]
    )
    model, x = Around(lambda n, x: n[3](n[2]((n[0](x) + n[1](x)).relu()).flatten(1)), layers), torch.randn(2, 3, 9, 7)
    expected = attr.LayerGradCam(model, layers[2]).attribute(x, 1, attribute_to_layer_input=True)
    assert_same(model, x, expected)
    named = explain(model, "LayerGradCam", x, 1, layer="network.2", attribute_to_layer_input=True)
    torch.testing.assert_close(named, expected.relu().detach())


def test_a_model_without_a_grid_is_refused(images):
    shuffle = torch.randperm(96)
    scrambled = Around(lambda n, x: n(x.flatten(2)[..., shuffle].view_as(x)), zoo.plain())
    for model in (nn.Sequential(nn.Flatten(), nn.Linear(192, 3)), scrambled):
        with pytest.raises(seann.InputError, match="no late layer of the model has a grid"):
            explain(model, "LayerGradCam", images)


@pytest.mark.parametrize("scrambled", [False, True])
def test_sixteen_tokens_are_a_grid_of_four_and_if_scrambled_the_trunk_before_them_is_taken(scrambled):
    layers = nn.ModuleList(
        [*(nn.Conv2d(3, 3, 1) for _ in range(4)), nn.Conv2d(3, 8, 4, 4), nn.LayerNorm(8), nn.Linear(8, 3)]
    )
    order = torch.tensor([0, 15, 3, 12, 10, 5, 9, 6, 7, 8, 4, 11, 13, 2, 14, 1]) if scrambled else torch.arange(16)

    def forward(n, x):
        trunk = n[2](n[1](n[0](x)))
        return n[6](n[5](n[4].forward(trunk + n[3](trunk)).flatten(2).mT[:, order]).mean(1))

    model, x = Around(forward, layers), torch.randn(2, 3, 16, 16)
    layer, arrange = (layers[2], lambda t: t) if scrambled else (layers[5], lambda t: t.mT.unflatten(2, (4, 4)))
    assert_same(model, x, by_hand(model, layer, x, arrange))


def test_a_detector_that_noise_never_wakes():
    model = nn.Sequential(nn.Conv2d(1, 1, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1, 2))
    model[0].weight.data[:], model[0].bias.data[:], model[4].weight.data[:] = 1, -15, 1
    x = torch.zeros(1, 1, 16, 16)
    x[..., :4, 12:] = 1
    maps = explain(model, "LayerGradCam", x, 1)
    assert maps[..., :4, 12:].sum() == maps.sum() > 0
