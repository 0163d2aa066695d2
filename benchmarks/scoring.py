"""Metrics beside Quantus, and tables beside Captum and Quantus."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import quantus
import torch
from captum import attr
from torch import Tensor, nn

import seann
from benchmarks.timing import Row, seconds
from seann.models.architectures import mlp
from seann.models.rewrite import ChannelsLast

QUIET = {"disable_warnings": True, "normalise": False, "return_aggregate": False}


def with_quantus(
    metrics: list[tuple[Any, int]], model: nn.Module, inputs: Tensor, labels: Tensor, maps: list[Tensor]
) -> None:
    """Each metric comes with a sign for the maps, which lie in 0..1: -1 turns deletion into insertion."""
    arrays = {"x_batch": inputs.cpu().numpy(), "y_batch": labels.cpu().numpy()}
    for values in maps:
        for metric, sign in metrics:
            metric(
                model=model,
                **arrays,
                a_batch=(1 + sign * values).cpu().numpy(),
                channel_first=True,
                device=str(inputs.device),
            )


def _removal(step: int, n: int) -> list[tuple[Any, int]]:
    flipping = quantus.PixelFlipping(features_in_step=step, perturb_baseline=0.0, **QUIET)
    subsets = quantus.FaithfulnessCorrelation(nr_runs=100, subset_size=round(0.2 * n), perturb_baseline=0.0, **QUIET)
    return [(flipping, 1), (flipping, -1), (subsets, 1)]  # comprehensiveness is read off the deletion curve, for free


def _ours(steps: int, *curves: str) -> dict[str, Any]:
    return {name: {"params": {"steps": steps}} for name in curves}


def image_metrics(model: nn.Module, images: Tensor) -> Iterator[Row]:
    theirs = ChannelsLast(copy.deepcopy(model), torch.channels_last).eval()
    road = [(quantus.ROAD(percentages=list(np.linspace(0, 99, 29)[1:]), **QUIET), 1)]
    five = _ours(28, "deletion", "insertion", "road") | {"comprehensiveness": {}, "faithfulness_correlation": {}}
    seann.evaluate(model, images[:1], {"map": images[:1]}, metrics=five)
    for size in (8, 80):
        inputs = images[-size:]
        labels, maps = model(inputs).argmax(1), [torch.rand_like(inputs) for _ in range(6)]
        named = {str(number): values for number, values in enumerate(maps)}
        slow, rest = (seconds(with_quantus, m, theirs, inputs, labels, maps) for m in (road, _removal(28, 784)))
        for work, baseline, metrics in (("five metrics", slow + rest, five), ("ROAD", slow, _ours(28, "road"))):
            ours = seconds(seann.evaluate, model, inputs, named, labels, metrics)
            yield Row(f"Six methods on {work}", f"{size} images", baseline, ours)
    photo, pool = torch.rand(1, 3, 224, 224), nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
    ours = seconds(seann.evaluate, pool, photo, {"map": torch.rand(1, 784)}, metrics=["road"])
    yield Row("ROAD's 20 imputations, without the model", "1 RGB at 224×224", torch.nan, ours)


def tables(_: nn.Module, images: Tensor) -> Iterator[Row]:
    n = 12
    model = nn.Sequential(mlp(n)[:-1], nn.Linear(64, 3)).eval().to(images.device)
    options = {"IntegratedGradients": {}, "FeatureAblation": {}, "ShapleyValueSampling": {}}
    options |= {name: {"n_samples": 2 * n + 100} for name in ("Lime", "KernelShap")}

    def captum(inputs: Tensor, labels: Tensor) -> None:
        for name, own in options.items():
            size = 1 if own else len(inputs)  # the surrogate methods fit one sample at a time
            for x, y in zip(inputs.split(size), labels.split(size), strict=True):
                getattr(attr, name)(model).attribute(x, target=y, **own)

    def ours(inputs: Tensor, labels: Tensor) -> None:
        for name in options:
            seann.CaptumExplainer(model, "classification", name).explain(inputs, label=labels)

    metrics = _ours(n, "deletion", "insertion") | {"faithfulness_correlation": {}, "sparseness": {}}
    peers = [*_removal(1, n), (quantus.Sparseness(**QUIET), 1)]
    for size in (1, 100, 1000):
        inputs = torch.randn(size, n, device=images.device)
        labels, maps = model(inputs).argmax(1), [torch.rand_like(inputs) for _ in options]
        explaining = seconds(captum, inputs, labels), seconds(ours, inputs, labels)
        theirs = seconds(
            with_quantus,
            peers,
            nn.Sequential(nn.Flatten(), model).eval(),
            inputs[:, None],
            labels,
            [m[:, None] for m in maps],
        )
        scoring = seconds(seann.evaluate, model, inputs, dict(zip(options, maps, strict=True)), labels, metrics)
        if size > 1:  # the first round loads libraries
            yield Row("Five table explainers", f"{size:,} rows", *explaining)
            yield Row("Five methods on four table metrics", f"{size:,} rows", theirs, scoring)
