"""The solver beside the dense algorithm, and `SEANN.attribute` beside Captum."""

import tracemalloc
from collections.abc import Iterator

import numpy as np
import torch
from captum.attr import IntegratedGradients, NoiseTunnel, Saliency
from torch import Tensor, nn
from torch.nn.functional import interpolate

import seann
from benchmarks.dense import dense_sea
from benchmarks.photos import rival
from benchmarks.small_networks import trained
from benchmarks.timing import Row, seconds
from seann.basics.scaling import rescale
from seann.config.heatmaps import GRADIENT_HEATMAPS
from seann.models.architectures import cnn
from seann.models.heads import resize


def captum_heatmaps(model: nn.Module, images: Tensor, rows: int | None = None) -> Tensor:
    """The three heatmaps (N, 3, H, W), image by image, as Captum's docs call it."""
    maps = []
    for image in images.split(1):
        options = {"inputs": image.clone().requires_grad_(), "target": int(model(image).argmax())}
        gradients = IntegratedGradients(model)
        three = (
            gradients.attribute(**options, internal_batch_size=rows),
            Saliency(model).attribute(**options),
            NoiseTunnel(gradients).attribute(**options, nt_samples=3, stdevs=0.15, internal_batch_size=rows),
        )
        maps.append(torch.cat(three).detach().abs().sum(1))
    return torch.stack(maps)


def solver(model: nn.Module, images: Tensor) -> Iterator[Row]:
    heatmaps = captum_heatmaps(model, images[:320])
    first = torch.from_numpy(rescale(heatmaps[0].flatten(1).cpu().numpy())).to(images.device)
    dense = seconds(dense_sea, first, init=(0.0, 0.1))
    seann.ensemble(heatmaps[:1], init=(0, 0.1), epochs=1)  # loads the compiled greedy
    for start, init, sizes in (("constant start", 1.0, (32, 320)), ("random start, full width", (0, 0.1), (2, 20))):
        for size in sizes:
            ours = seconds(seann.ensemble, heatmaps[:size], init=init, thresholds="paper") / size
            yield Row(f"`ensemble`, the paper's thresholds, {start}, an image", f"{size} images", dense, ours)
    ours = seconds(seann.ensemble, heatmaps[:4], init=(0, 0.1)) / 4
    yield Row("`ensemble`, default thresholds, random start, an image", "4 images", torch.nan, ours)
    for side in (28, 56, 112):
        finer = interpolate(heatmaps[:32], (side, side), mode="bilinear")
        ours = seconds(seann.ensemble, finer) / len(finer)
        tracemalloc.start()
        seann.ensemble(finer)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row("`ensemble`, default, an image", f"32 at {side}×{side}", torch.nan, ours, f"peak {peak / 1e6:.0f} MB")


def agreement(model: nn.Module, images: Tensor) -> str:
    """The mean correlation of our default heatmaps, pooled, with those of Captum's 50 steps under the same noise."""
    found = []
    for entry in (GRADIENT_HEATMAPS["ig"], GRADIENT_HEATMAPS["smooth_ig"]):
        ours = rival(model, entry["class"], **entry["params"])(images)
        exact = rival(model, entry["class"], **entry["params"] | {"n_steps": 50})(images)
        found.append(torch.stack([pair.corrcoef()[0, 1] for pair in torch.stack([ours, exact], 1)]).mean())
    return "correlations {:.4f} and {:.4f}".format(*found)


def small_cnn(own: nn.Module, images: Tensor) -> Iterator[Row]:
    for name, model in {"the paper's CNN": own, **trained()[0]}.items():
        captum_heatmaps(model.to(images.device), images[:1])
        seann.SEANN(model).attribute(images[:1])
        for size in (16, 160):
            chosen = images[-size:]
            times = seconds(captum_heatmaps, model, chosen), seconds(seann.SEANN(model).attribute, chosen)
            yield Row(f"`SEANN.attribute`, {name}", f"{size} images", *times, agreement(model, chosen))


def arrays(_: nn.Module, images: Tensor) -> Iterator[Row]:
    for name, shape, sizes in (("signals", (6, 100), (16, 160)), ("volumes", (1, 24, 24, 24), (1, 4))):
        model = cnn(shape)
        resize(model[-1], 4)
        model.eval().to(images.device)
        inputs = torch.randn(max(sizes), *shape, device=images.device)
        captum_heatmaps(model, inputs[:1], 10)
        seann.SEANN(model).attribute(inputs[:1])
        for size in sizes:
            theirs = seconds(captum_heatmaps, model, inputs[:size], 10 if name == "volumes" else None)
            ours = seconds(seann.SEANN(model).attribute, inputs[:size])
            yield Row(f"`SEANN.attribute`, `cnn` on {name}", f"{size} at {'×'.join(map(str, shape))}", theirs, ours)


def resnet(_: nn.Module, images: Tensor) -> Iterator[Row]:
    import timm
    from sklearn.datasets import load_sample_images
    from torchvision.transforms.functional import five_crop, normalize

    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(images.device)
    whole = torch.from_numpy(np.stack(load_sample_images().images)).permute(0, 3, 1, 2) / 255
    crops = torch.cat(five_crop(whole, [224, 224])).to(images.device)
    photos = normalize(crops, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    seann.SEANN(model, ["Saliency"]).attribute(photos[:1])
    for chosen in (photos[:1], photos[-4:]):
        times = seconds(captum_heatmaps, model, chosen, 10), seconds(seann.SEANN(model).attribute, chosen)
        yield Row("`SEANN.attribute`, ResNet-18", f"{len(chosen)} at 224×224", *times, agreement(model, chosen))
