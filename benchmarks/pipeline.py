"""The pipeline beside the same work through the API, and at the size of the whole test set. Wall time, all cores."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import torch
import yaml
from PIL import Image
from sklearn.datasets import load_sample_image
from torch import Tensor, nn

import seann
from benchmarks.timing import Row
from seann.config.files import WORKFLOW
from seann.modalities.image import fashion
from seann.models.architectures import fashion_cnn, read_weights

COMMAND = "from seann.cli import main; main()"
DEFAULT = yaml.safe_load((WORKFLOW / "config.yaml").read_text())
# Three heatmaps, SEA-NN, their mean and four metrics.
WORK = {
    "explainers": {name: DEFAULT["explainers"][name] for name in ("ig", "saliency", "smooth_ig")},
    "ensembles": {name: DEFAULT["ensembles"][name] for name in ("sea", "mean")},
    "metrics": ["aupc", "deletion", "insertion", "sparseness"],
}


def timed(folder: Path, *command: str) -> tuple[float, float]:
    """Seconds, and a bound on the gigabytes that any one process held: Linux counts this one's towards it."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    with (folder / "log.txt").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *command],
            cwd=folder,
            env=environment | {"PYTHONPATH": str(WORKFLOW)},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError((folder / "log.txt").read_text()[-3000:])
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def snakemake(folder: Path, config: dict[str, Any], *arguments: str) -> tuple[float, float]:
    (folder / "config.yaml").write_text(json.dumps(WORK | config))
    return timed(folder, "-c", COMMAND, *arguments)


def classifier(folder: Path) -> tuple[nn.Module, Tensor]:
    """The default classifier, trained in `folder`, and the bundled test images."""
    if not list(folder.glob("results/default/classifier/*/model.safetensors")):
        snakemake(folder, {}, "classifier")
    model = fashion_cnn().eval()
    model.load_state_dict(read_weights(str(next(folder.glob("results/default/classifier/*/model.safetensors")))))
    pixels = fashion.read_idx(fashion.files(str(WORKFLOW / "resources/fashion_mnist"))[2])
    return model, torch.tensor(pixels)[:, None] / 255


def through_the_api(folder: Path, count: int) -> None:
    model, images = classifier(folder)
    images, maps = images[:count], {}
    labels = model(images).argmax(1)
    for name, entry in WORK["explainers"].items():
        explainer = seann.CaptumExplainer(model, "classification", entry["class"])
        explainer.init_explainer(**entry.get("params", {}))
        maps[name] = explainer.explain(images, label=labels).abs()[:, 0]
    heatmaps = torch.stack(list(maps.values()), 1)
    maps |= {"sea": seann.ensemble(heatmaps), "mean": (heatmaps / heatmaps.amax((2, 3), keepdim=True)).mean(1)}
    scores = seann.evaluate(model, images, maps, labels, list(DEFAULT["metrics"]), value_range=(0, 1))
    scores.to_csv(folder / "scores.csv")
    seann.summarise(scores)


def overhead(folder: Path, _: str | None) -> Iterator[Row]:
    for count in (100, 1000):
        api = timed(folder, "-m", "benchmarks.pipeline", str(count))[0]
        yield Row(
            "Pipeline, to summary.csv", f"{count:,} images", api, snakemake(folder, {"samples": count}, "metrics")[0]
        )


def penguins(folder: Path, _: str | None) -> Iterator[Row]:
    """A run that is nearly all overhead, from nothing, beside the least that any run costs."""
    importing, running = [], []
    for _trial in range(5):
        importing.append(timed(folder, "-c", "import torch")[0])
        with tempfile.TemporaryDirectory() as empty:
            running.append(timed(Path(empty), "-c", COMMAND, "--configfile", "configs/penguins.yaml")[0])
    ratio = median(running) / median(importing)
    yield Row("Pipeline, to the report", "the penguins", torch.nan, median(running), f"{ratio:.1f}× `import torch`")


def whole_test_set(folder: Path, idx_files: str | None) -> Iterator[Row]:
    # One epoch: training is not timed, and what the weights are doesn't change the time of the rest.
    config = {"name": "whole", "samples": "all", "model": {"kind": "fashion_cnn", "epochs": 1}}
    config["data"] = {"kind": "fashion_mnist", "full": True, "path": idx_files}
    snakemake(folder, config, "classifier")
    dry = snakemake(folder, config | {"figures": {"gallery": 7}}, "--dry-run")[0]  # a new config, so it is checked anew
    seconds, memory = snakemake(folder, config)
    report = (folder / "results/whole/report.html").stat().st_size / 1e6
    yield Row(
        "Pipeline, to the report",
        "10,000 images",
        torch.nan,
        seconds,
        f"every job under {memory:.1f} GB, report {report:.1f} MB",
    )
    yield Row("Dry run of a new config", "10,000 images", torch.nan, dry)
    yield Row("Run with nothing to do", "10,000 images", torch.nan, snakemake(folder, config)[0])


if __name__ == "__main__":
    through_the_api(Path.cwd(), int(sys.argv[1]))


ONE_GRADIENT = """
import timm
from PIL import Image

model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
model(prepare(Image.open("photo.jpg"))[None].requires_grad_()).max().backward()
"""


def one_photo(folder: Path, _: str | None) -> Iterator[Row]:
    """The medians of five, in turns."""
    Image.fromarray(load_sample_image("flower.jpg")).save(folder / "photo.jpg")
    commands = (ONE_GRADIENT,), (COMMAND, "explain", "photo.jpg", "--model", "resnet18.a1_in1k")
    times = [[timed(folder, "-c", *command)[0] for command in commands] for _ in range(5)]
    baseline, ours = map(median, zip(*times, strict=True))
    yield Row("`seann explain`, ResNet-18", "1 photo", baseline, ours, f"{ours / baseline:.2f} times as long")
