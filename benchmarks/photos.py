"""Probed SEA-NN beside Grad-CAM and other rivals on photos, for docs/probing.md. One core."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

import seann
from benchmarks.paired import CURVES, by_sample, difference, print_row, ratio
from benchmarks.timing import seconds
from seann.config.sections import ExplainerEntry
from seann.explainers.methods import Method
from seann.features.choice import space_for
from seann.models.plugin import Context
from seann.models.predictor import Predictor

AREAS = 4  # that ExtremalPerturbation searches by default


def timed(explain: Callable[[Tensor], Tensor], photos: Tensor) -> tuple[Tensor, float]:
    """The maps, and the seconds for each photo."""
    maps: list[Tensor] = []
    taken = seconds(lambda: maps.append(explain(photos)))
    return maps[0], taken / len(photos)


def rival(model: nn.Module, name: str, **params: Any) -> Callable[[Tensor], Tensor]:
    def explain(photos: Tensor) -> Tensor:
        predictor = Predictor.of(model)
        inputs, entry = predictor.accept(photos), ExplainerEntry(**{"class": name}, params=params)
        method = Method(name, entry, predictor, Context(space_for(inputs)))
        return method(inputs, predictor.targets(inputs), [""] * len(inputs)).values

    return explain


def gradient_row(model: nn.Module, photo: Tensor) -> float:
    """The seconds of one forward and backward pass through the model as it is, with its weights frozen."""
    return sorted(seconds(lambda: model(photo.clone().requires_grad_()).max().backward()) for _ in range(7))[3]


@torch.no_grad()
def value_gaps(model: nn.Module, photos: Tensor, maps: Tensor) -> list[float]:
    """The mean gap between the top k cells' values and the share of the probability that goes with them."""
    values, gaps = avg_pool2d(maps[:, :1], 8).flatten(1), []
    for photo, own in zip(photos.split(1), values, strict=True):
        whole, target = model(photo).softmax(1)[0].max(0)
        tops = torch.stack([own.argsort(descending=True).argsort() < count for count in (1, 4, 16, 64)]).float()
        left = model(photo * interpolate(1 - tops.view(4, 1, 28, 28), 224)).softmax(1)[:, target]
        gaps.append((tops @ own - (1 - left / whole)).abs())
    return torch.stack(gaps).mean(0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path, help="a CSV file whose column `path` names the photos")
    parser.add_argument("model", help="its name in timm; it takes 224 x 224 pixels")
    parser.add_argument("count", type=int, help="of photos, from the top of the list")
    parser.add_argument("--rivals", nargs="*", default=[], help="built-in explainers, at their defaults")
    parser.add_argument("--equal-time", action="store_true", help="also RISE and ExtremalPerturbation, in our time")
    parser.add_argument("--device", default="cpu")
    chosen = parser.parse_args()
    torch.set_num_threads(1)
    model = timm.create_model(chosen.model, pretrained=True).eval().requires_grad_(False).to(chosen.device)
    prepare = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
    paths = pd.read_csv(chosen.list)["path"][: chosen.count]
    photos = torch.stack([prepare(Image.open(chosen.list.parent / path).convert("RGB")) for path in paths])
    photos = photos.to(chosen.device)

    probed = seann.ProbedSEANN(model).attribute
    probed(photos[:1])  # loads the libraries
    row, alone = gradient_row(model, photos[:1]), timed(probed, photos[:1])[1]
    ours, each = timed(probed, photos)
    gaps = ", ".join(f"{gap:.2f}" for gap in value_gaps(model, photos, ours))
    print_row(chosen.model, len(photos), f"{each:.2f}", f"{each / row:.0f}", f"{alone / row:.0f}", gaps)

    rivals = {name: rival(model, name) for name in chosen.rivals}
    if chosen.equal_time:
        for name, key, trial in (("RISE", "masks", 100), ("ExtremalPerturbation", "steps", 48 // AREAS)):
            count = round(trial * each / timed(rival(model, name, **{key: trial}), photos[:4])[1])
            rivals[f"{name}, {count} {key}"] = rival(model, name, **{key: count})
    found = {name: timed(explain, photos) for name, explain in rivals.items()}
    maps = {"probed": ours, **{name: own for name, (own, _) in found.items()}}
    scores = by_sample(seann.evaluate(model, photos, maps, metrics=CURVES))
    print_row(chosen.model, len(scores), "probed", *(f"{scores[curve, 'probed'].mean():.3f}" for curve in CURVES))
    for name, (_, theirs) in found.items():
        compared = ((ratio if "deletion" in c else difference)(scores[c, "probed"], scores[c, name]) for c in CURVES)
        print_row(chosen.model, len(scores), name, f"{theirs / each:.2f}", *compared)


if __name__ == "__main__":
    main()
