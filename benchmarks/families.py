"""Sweep default Grad-CAM and `train: head` over timm's and torchvision's families, with random weights.

The checks share no code with the search for a layer or a head. Each family is right, refused or WRONG.
"""

import argparse
import contextlib
import io
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate, normalize

import seann
from seann.config.sections import NamedModel
from seann.explainers import layers
from seann.modalities.image.preprocessing import preprocessing
from seann.models.architectures import named
from seann.pipeline.steps import classifier, data, samples
from seann.pipeline.steps.runtime import open_shard
from seann.pipeline.steps.settings import DataSettings, ModelSettings, ShardSettings

# Beside each family's smallest: members whose tokens or heads differ from its.
ALSO = [
    "mvitv2_small_cls",
    "vit_small_patch14_dinov2",
    "vit_small_patch14_reg4_dinov2",
    "deit_tiny_distilled_patch16_224",
]
ALSO += ["levit_conv_128s", "vit_base_patch32_clip_224", "tnt_s_patch16_224", "convit_tiny", "swinv2_tiny_window8_256"]


def _size(model: NamedModel) -> float:
    with contextlib.suppress(Exception), torch.device("meta"):
        side = preprocessing(model, 3, 224)["size"][0]
        return side**2 * sum(weight.numel() for weight in named(model, False).parameters())
    return np.inf


def members() -> Iterator[NamedModel]:
    for family in timm.list_modules():
        names = timm.list_models(module=family, pretrained=True) or timm.list_models(module=family)
        names = sorted(
            {name.partition(".")[0] for name in names}, key=lambda n: (not re.search("tiny|small|_s|nano", n), n)
        )
        if names:
            yield min((NamedModel(kind="timm", name=name) for name in names[:6]), key=_size)
    yield from (NamedModel(kind="timm", name=name) for name in ALSO)
    families: dict[str, list[NamedModel]] = {}
    for name in torchvision.models.list_models(torchvision.models):
        module = torchvision.models.get_model_builder(name).__module__
        families.setdefault(module, []).append(NamedModel(kind="torchvision", name=name, weights="own"))
    for models in families.values():
        yield min(models, key=lambda model: torchvision.models.get_model_weights(model.name).DEFAULT.meta["num_params"])


def shrunk(model: NamedModel) -> NamedModel:
    """At 224 pixels, if it is made for many more and runs at that size."""
    if preprocessing(model, 3, 224)["size"][0] > 400:
        for params in ({"img_size": 224}, {}):
            with contextlib.suppress(Exception), torch.no_grad():
                smaller = model.model_copy(update={"size": 224, "params": params})
                named(smaller, False).eval()(torch.zeros(1, 3, 224, 224))
                return smaller
    return model


def awakened(model: NamedModel) -> tuple[nn.Module, Tensor]:
    """Random weights with no branch switched off and with batch norms that fit, and two images."""
    torch.manual_seed(0)
    network = named(model, False)
    for weight in network.parameters():
        if weight.numel() and not weight.any() and weight.ndim > 1:
            weight.data.normal_(0, 0.02)
    fields = preprocessing(model, 3, 224)
    images = interpolate(torch.randn(4, 3, 16, 16), fields["size"], mode="bilinear") + 0.3 * torch.randn(
        4, 3, *fields["size"]
    )
    norms = [layer for layer in network.eval().modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
    for layer in norms:
        layer.train().momentum = 1.0
    if norms:
        with torch.no_grad():
            network(images)
    return network.eval(), images[:2]


def _values_at(site: layers.Site, network: nn.Module, inputs: Tensor) -> Tensor:
    kept = []

    def keep(_: nn.Module, given: Any, made: Any) -> None:
        kept.append((given if site.side == "input" else made if isinstance(made, (tuple, list)) else [made])[0].clone())

    with network.get_submodule(site.layer).register_forward_hook(keep):
        network(inputs)
    return kept[site.call]


@torch.no_grad()
def _lies_as_the_library_says(network: Any, image: Tensor, site: layers.Site, layout: layers.Layout) -> bool:
    """Each cell is most like the same cell of one of timm's own intermediate grids."""
    ours = layout.grid(_values_at(site, network, image))
    grids = network.forward_intermediates(image)[1] if hasattr(network, "forward_intermediates") else []
    for theirs in (grid for grid in grids if grid.shape == ours.shape):
        cells, others = (normalize((grid - grid.mean((2, 3), True))[0].flatten(1), dim=0) for grid in (ours, theirs))
        if ((cells.T @ others).argmax(1) == torch.arange(cells.shape[1])).float().mean() > 0.9:
            return True
    return False


def _cells_see_their_place(network: nn.Module, image: Tensor, site: layers.Site, layout: layers.Layout) -> bool:
    """By gradients, where the search goes by changed inputs: a cell depends most on the pixels that it lies over."""
    inputs = image.clone().requires_grad_()
    grid, (rows, columns) = layout.grid(_values_at(site, network, inputs)), layout.cells
    places = [
        (row, column)
        for row in (rows // 5, rows - 1 - rows // 5)
        for column in (columns // 5, columns - 1 - columns // 5)
    ]
    energies = []
    for row, column in places:
        cell = grid[0, :, row, column]
        (slopes,) = torch.autograd.grad(cell @ torch.randn_like(cell), inputs, retain_graph=True)
        energy = adaptive_avg_pool2d(slopes.square().sum(1), (rows, columns))[0]
        energies.append(energy / energy.sum())
    at = torch.stack([torch.stack([energy[place] for place in places]) for energy in energies])
    if not layout.of_tokens:
        return bool(at.diag().mean() > 1.2 * at.mean())
    # Tokens could also be read one place off.
    shifted = [
        sum(e.flatten().roll(-by).view_as(e)[place] for e, place in zip(energies, places, strict=True))
        for by in (-2, -1, 0, 1, 2)
    ]
    return bool(at.diag().mean() > 1.2 * at.mean() and shifted[2] > 0.6 * max(shifted))


def _by_the_library(network: Any, images: Tensor) -> Tensor | None:
    """Grad-CAM on what timm itself calls the features, where those are a grid."""
    features = network.forward_features(images) if hasattr(network, "forward_features") else None
    if not isinstance(features, Tensor) or (features.ndim != 4 and features.shape[1] ** 0.5 % 1):
        return None
    (slopes,) = torch.autograd.grad(network.forward_head(features).flatten(1)[:, 1].sum(), features)
    if features.ndim == 3:
        features, slopes = (part.unflatten(1, (round(part.shape[1] ** 0.5), -1)) for part in (features, slopes))
    if features.shape[2] != features.shape[3]:
        features, slopes = features.permute(0, 3, 1, 2), slopes.permute(0, 3, 1, 2)
    return interpolate(
        (slopes.mean((2, 3), keepdim=True) * features).sum(1, keepdim=True), images.shape[2:], mode="bilinear"
    )


def grad_cam(network: nn.Module, images: Tensor) -> str:
    explainer = seann.CaptumExplainer(network, "classification", "LayerGradCam")
    explainer.init_explainer(relu_attributions=False)
    maps, alone = explainer.explain(images, label=1), explainer.explain(images[1:], label=1)
    site, layout = layers.find(explainer.model, images, None)
    where = f"{site.layer} {site.side}, {layout.cells[0]} x {layout.cells[1]}"
    if not maps.any() or (maps[1:] - alone).norm() > 1e-2 * alone.norm():
        return f"WRONG: blank, or another sample's map, at {where}"
    expected = _by_the_library(network, images)
    if expected is not None and (maps - expected).norm() <= 1e-2 * expected.norm():
        return f"right: equal to that of the library's features, at {where}"
    if _cells_see_their_place(network, images[:1], site, layout):
        return (
            f"right: each cell sees its own place, at {where}{' (not the library features)' * (expected is not None)}"
        )
    if _lies_as_the_library_says(network, images[:1], site, layout):  # random attention may spread every gradient
        return f"right: laid out as the library's own grid, at {where}"
    return f"WRONG: cells see other places, at {where}"


def head(model: NamedModel, network: nn.Module, folder: Path) -> str:
    """Fit three colours, store the model, and load it as a later job does."""
    save_file(
        {key: value.clone().contiguous() for key, value in network.state_dict().items()}, folder / "w.safetensors"
    )
    section = model.model_dump() | {"train": "head", "weights": str(folder / "w.safetensors")}
    files = {"dataset": str(folder / "data.npz"), "classifier": str(folder / "classifier/key/model.safetensors")}
    source = {"data": {"kind": "images", "path": str(folder / "photos")}, "seed": 0}
    settings = ModelSettings(**source, model=section, rows=None, device="cpu")
    tested, shard = str(folder / "predictions.npz"), str(folder / "samples.npz")
    classifier.prepare(**files, pretrained=[], predictions=tested, settings=settings)
    choice = ShardSettings(**source, select="all", target="true", features={"grid": 4}, places=range(6))
    samples.cut(files["dataset"], tested, shard, choice)
    loaded, _, held_out = open_shard(shard, [files["classifier"]], [], settings)
    logits = loaded(held_out.inputs)
    correct = int((logits.argmax(1) == held_out.labels).sum())
    return f"{'right' if correct == 6 and logits.shape[1] == 3 else 'WRONG'}: {correct} of 6 held-out pictures"


def colours(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for index in range(18):
        name = ("red", "green", "blue")[index % 3]
        (folder / "photos" / name).mkdir(parents=True, exist_ok=True)
        noise = Image.fromarray(rng.integers(0, 256, (64, 64, 3), np.uint8))
        Image.blend(noise, Image.new("RGB", (64, 64), name), 0.8).save(folder / "photos" / name / f"{index}.png")
    settings = DataSettings(data={"kind": "images", "path": str(folder / "photos")}, seed=0, test_share=1 / 3)
    data.prepare(str(folder / "data.npz"), [], [], settings)


def outcome(check: Any, *arguments: Any) -> str:
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return check(*arguments)
    except seann.InputError as error:
        return f"refused: {str(error)[:150]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the models whose names match")
    pattern, counts = parser.parse_args().pattern, Counter()
    with tempfile.TemporaryDirectory() as temporary:
        colours(Path(temporary))
        for member in (shrunk(member) for member in members() if re.search(pattern, member.name)):
            network, images = awakened(member)
            found = {
                "Grad-CAM": outcome(grad_cam, network, images),
                "head": outcome(head, member, network, Path(temporary)),
            }
            counts.update((member.kind, check, text.partition(":")[0]) for check, text in found.items())
            print(member.kind, member.name, *found.values(), sep=" | ", flush=True)
    print(*(f"{' '.join(key)}: {count}" for key, count in sorted(counts.items())), sep="\n")
