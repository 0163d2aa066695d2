"""The solver beside the dense algorithm, and `SEANN.attribute` beside Captum."""

import tracemalloc
from collections.abc import Iterator

import torch
from captum.attr import IntegratedGradients, NoiseTunnel, Saliency
from torch import Tensor, nn
from torch.nn.functional import interpolate

import seann
from benchmarks.dense import dense_sea
from benchmarks.timing import Row, seconds
from seann.basics.scaling import rescale
from seann.models.architectures import cnn
from seann.models.heads import resize
from seann.models.predictor import Predictor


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


def small_cnn(model: nn.Module, images: Tensor) -> Iterator[Row]:
    captum_heatmaps(model, images[:1])
    seann.SEANN(model).attribute(images[:1])
    for size in (16, 160):
        chosen = images[-size:]
        times = seconds(captum_heatmaps, model, chosen), seconds(seann.SEANN(model).attribute, chosen)
        yield Row("`SEANN.attribute`, small CNN", f"{size} images", *times)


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
    from torchvision.models import resnet18

    model = resnet18().eval().to(images.device)  # the weights' values don't change the time
    photos = torch.rand(10, 3, 224, 224, device=images.device)
    fast = Predictor.of(model).fast(photos)

    def bare(rows: int) -> None:
        for part in torch.arange(rows).split(fast.budget(photos)):
            fast.network(photos[part % 10].requires_grad_()).sum().backward()

    bare(4)
    for size in (1, 10):
        ours, passes = seconds(seann.SEANN(model).attribute, photos[:size]), seconds(bare, 201 * size)
        baseline = seconds(captum_heatmaps, model, photos[:size], 10)
        yield Row(
            "`SEANN.attribute`, ResNet-18",
            f"{size} at 224×224",
            baseline,
            ours,
            f"{ours / passes:.2f}× the bare passes",
        )
