"""Three small CNNs that no constant was chosen on, trained on the bundled Fashion-MNIST, and probing on them."""

from collections.abc import Iterator
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, relu

import seann
from benchmarks.paired import CURVES, by_sample, print_row, ratio
from benchmarks.photos import rival
from seann.basics.scaling import rescale
from seann.modalities.image import BUNDLED, fashion


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)

    def forward(self, inputs: Tensor) -> Tensor:
        return relu(inputs + self.norm(self.convolution(inputs)))


def _untrained() -> Iterator[tuple[str, nn.Module]]:
    def stage(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU()]

    def head(inputs: int, hidden: int) -> list[nn.Module]:
        return [nn.Flatten(), nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, 10)]

    yield "LeNet", nn.Sequential(*stage(1, 6, 5), nn.AvgPool2d(2), *stage(6, 16, 5), nn.AvgPool2d(2), *head(784, 120))
    stacked = (*stage(1, 16), *stage(16, 16), nn.MaxPool2d(2), *stage(16, 32), *stage(32, 32), nn.MaxPool2d(2))
    yield "VGG-like", nn.Sequential(*stacked, *head(1568, 64))
    residual = (*stage(1, 24, stride=2), Residual(24), *stage(24, 48, stride=2), Residual(48), Residual(48))
    yield "residual", nn.Sequential(*residual, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(48, 10))


@cache
def trained() -> tuple[dict[str, nn.Module], Tensor]:
    """The networks by name, and the test images."""
    data = fashion.prepare(BUNDLED)
    images, labels = torch.from_numpy(data["pixels"])[:, None] / 255, torch.from_numpy(data["labels"]).long()
    training = torch.from_numpy(data["train"]).nonzero()[:, 0]
    torch.manual_seed(0)
    networks = dict(_untrained())
    for network in networks.values():
        optimiser = torch.optim.Adam(network.parameters(), 2e-3)
        for _ in range(4):
            for batch in training[torch.randperm(len(training))].split(64):
                optimiser.zero_grad()
                cross_entropy(network(images[batch]), labels[batch]).backward()
                optimiser.step()
        network.eval()
    return networks, images[torch.from_numpy(data["test"])]


def main() -> None:
    """For docs/probing.md: each score over that of the best of the paper's three heatmaps and their mean."""
    torch.set_num_threads(1)
    networks, images = trained()
    images, curves = images[:256], ("deletion", "insertion", "deletion_blur")
    for name, network in networks.items():
        maps = {
            "ig": rival(network, "IntegratedGradients")(images),
            "saliency": rival(network, "Saliency")(images),
            "smooth_ig": rival(network, "IntegratedGradients", noise_draws=3)(images),
        }
        maps["mean"] = torch.from_numpy(rescale(torch.stack(list(maps.values())).numpy()).mean(0))
        maps["probed"] = seann.ProbedSEANN(network).attribute(images)
        scores = by_sample(seann.evaluate(network, images, maps, metrics={curve: CURVES[curve] for curve in curves}))
        tables = [1 - scores[curve] if curve == "insertion" else scores[curve] for curve in curves]
        print_row(name, *(ratio(own["probed"], own[own.drop(columns="probed").mean().idxmin()]) for own in tables))


if __name__ == "__main__":
    main()
