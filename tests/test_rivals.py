"""RISE, extremal perturbations, LRP and attention rollout, and the marks on what a method optimises."""

import copy

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import torchvision
from sklearn.metrics import roc_auc_score
from torch import nn
from workflow import resolve
from zennit import attribution, composites
from zennit.torchvision import ResNetCanonizer

import seann
from seann.explainers.extremal import ExtremalPerturbation
from seann.explainers.relevance import LRP
from seann.explainers.rise import RISE
from seann.explainers.rollout import AttentionRollout
from seann.pipeline import preflight
from seann.report import latex, text, verdicts


def maps_of(kind, model, x, **params):
    explainer = kind(model)
    explainer.init_explainer(**params)
    return explainer.explain(explainer.model.accept(x), label=1)


def sees_a_patch(x):
    """Class 1 rests on the contrast within one patch."""
    patch = x[:, 0, 4:12, 20:28]
    logit = 40 * (patch[..., 1:] - patch[..., :-1]).square().mean((1, 2)) + 8 * patch.mean((1, 2)) - 6
    return torch.stack([0 * logit, logit], 1)


@pytest.mark.parametrize(
    ("kind", "params"), [(RISE, {"masks": 1000}), (ExtremalPerturbation, {"areas": [0.1], "steps": 200})]
)
def test_the_only_patch_that_matters_is_found(kind, params):
    found = maps_of(kind, sees_a_patch, torch.rand(2, 1, 32, 32), **params)
    for row, column in zip(*torch.unravel_index(found.flatten(1).argmax(1), (32, 32)), strict=True):
        assert 4 <= row < 12 and 20 <= column < 28


def test_an_extremal_mask_has_the_area_asked_for():
    explainer, x = ExtremalPerturbation(sees_a_patch), torch.rand(1, 1, 32, 32)
    explainer.init_explainer(areas=(0.1, 0.3))
    masks = explainer.masks(explainer.model.accept(x), torch.ones(1).long())
    np.testing.assert_allclose((masks[0] > 0.5).float().mean((1, 2)), [0.1, 0.3], atol=0.04)


def test_rise_gives_a_constant_model_a_flat_map_however_few_its_masks():
    found = maps_of(RISE, lambda x: 0 * x[:, 0, 0, :2] + torch.tensor([0, 2.0]), torch.rand(1, 1, 9, 14), masks=50)
    np.testing.assert_allclose(found, 0, atol=1e-9)


def with_used_norms(model):
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.weight.data.normal_(0.5, 0.5)
    model.train()(torch.randn(4, 3, 64, 64))
    return model.eval()


def test_relevance_is_zennits_own_on_torchvisions_resnet_and_the_same_on_timms():
    model, x = with_used_norms(torchvision.models.resnet18(num_classes=3)), torch.randn(2, 3, 64, 64)
    with attribution.Gradient(copy.deepcopy(model), composites.EpsilonPlusFlat(canonizers=[ResNetCanonizer()])) as peer:
        expected = peer(x.clone(), lambda logits: logits * torch.eye(3)[1])[1]
    same = timm.create_model("resnet18", num_classes=3)
    same.load_state_dict(model.state_dict())
    for own in (model, same):
        assert (maps_of(LRP, own, x) - expected).norm() < 1e-2 * expected.norm()


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.twice = nn.Conv2d(1, 4, 3, bias=False), nn.Conv2d(4, 4, 3, padding=1, bias=False)
        self.norm, self.head = timm.layers.BatchNormAct2d(4), nn.Linear(4, 2, bias=False)

    def forward(self, x):
        x = self.norm(self.first(x))
        x = x + self.twice(torch.relu(self.twice(x))).relu()
        return self.head(x.mean((2, 3)).view(x.size(0), -1))


def test_without_biases_relevance_adds_up_to_the_logit():
    model, x = Residual().eval(), torch.rand(3, 1, 10, 10)
    torch.testing.assert_close(maps_of(LRP, model, x).sum((1, 2, 3)), model(x)[:, 1], rtol=5e-3, atol=1e-5)


def small_vit(**options):
    model = timm.models.VisionTransformer(32, 8, embed_dim=24, depth=3, num_heads=2, num_classes=3, **options).eval()
    for block in model.blocks:
        block.attn.qkv.weight.data *= 12
    return model


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("options", [{}, {"global_pool": "avg", "reg_tokens": 2}])
def test_rollout_is_the_product_of_the_attention_matrices(fused, options):
    model, x = small_vit(**options), torch.randn(2, 3, 32, 32)
    watched, product = copy.deepcopy(model), []
    for block, own in zip(watched.blocks, model.blocks, strict=True):
        block.attn.fused_attn, own.attn.fused_attn = False, fused
        block.attn.attn_drop.register_forward_hook(lambda *call: product.insert(0, call[2].detach().mean(1)))
    watched(x)
    extra = model.num_prefix_tokens
    first, second, third = ((weights + torch.eye(16 + extra)) / 2 for weights in product)
    rolled = first @ second @ third
    cells = (rolled[:, extra:].mean(1) if options else rolled[:, 0])[:, extra:].view(2, 1, 4, 4)
    expected = nn.functional.interpolate(cells, (32, 32), mode="bilinear")
    torch.testing.assert_close(maps_of(AttentionRollout, model, x), expected)


def test_rollout_reads_torchs_own_attention():
    model, x = (
        torchvision.models.VisionTransformer(32, 8, 1, 2, 24, 24, num_classes=3).eval(),
        torch.randn(1, 3, 32, 32),
    )
    nn.init.normal_(model.heads.head.weight)
    block, seen = model.encoder.layers[0], []
    with block.ln_1.register_forward_hook(lambda *call: seen.append(call[2])):
        model(x)
    cells = block.self_attention(*seen * 3)[1].detach()[:, 0, 1:].view(1, 1, 4, 4) / 2
    expected = nn.functional.interpolate(cells, (32, 32), mode="bilinear")
    torch.testing.assert_close(maps_of(AttentionRollout, model, x), expected)


def test_each_refuses_the_others_models(cnn, images):
    with pytest.raises(seann.InputError, match="shows no attention"):
        maps_of(AttentionRollout, cnn, images)
    with pytest.raises(seann.InputError, match="LRP needs a rule"):
        maps_of(LRP, small_vit(), torch.randn(1, 3, 32, 32))


def test_the_area_under_a_masks_curve_is_scikit_learns_and_ignores_the_scale(cnn, images):
    maps, masks = torch.randint(1, 9, (5, 8, 12)).float(), torch.rand(5, 8, 12) > 0.6
    scores = seann.evaluate(cnn, images, {"flat": maps, "peaked": maps**9}, metrics=["mask_auc"], masks=masks)
    expected = [roc_auc_score(mask.flatten(), own.flatten()) for mask, own in zip(masks, maps, strict=True)]
    np.testing.assert_allclose(scores["value"], np.repeat(expected, 2))


def test_optimised_scores_are_marked_whatever_their_keys():
    metrics = {"plain": {"metric": "Deletion"}, "blurred": {"metric": "insertion", "params": {"fill": "blur"}}}
    explainers = {"fong": {"class": "ExtremalPerturbation", "params": {"steps": 2}}, "noise": {"class": "Random"}}
    ensembles = {"probed": {"class": "ProbedSEA", "of": ["noise"]}, "both": {"class": "Mean", "of": ["fong", "probed"]}}
    found = preflight.check(resolve({"metrics": metrics, "explainers": explainers, "ensembles": ensembles})).answer
    assert found.optimised == {"fong": ["blurred"], "noise": [], "probed": ["plain"], "both": ["plain", "blurred"]}
    scores = seann.evaluate(
        sees_a_patch, torch.rand(3, 1, 32, 32), {"a": torch.rand(3, 784)}, metrics=["deletion", "road"]
    )
    summary = seann.summarise(scores).assign(optimised=[True, False], seconds=0, constant_maps=0)
    assert text.as_text(summary, pd.DataFrame(columns=verdicts.COLUMNS), {}).count("†") == 2
    assert latex.as_latex(summary).count("dagger") == 2
