"""Print the table of docs/speed.md."""

import argparse
import math
import tempfile
from pathlib import Path

import torch

from benchmarks import explaining, pipeline, reading, scoring

ONE_CORE = (
    explaining.solver,
    explaining.small_cnn,
    explaining.resnet,
    explaining.arrays,
    scoring.image_metrics,
    scoring.tables,
)
ALL_CORES = (pipeline.one_photo, pipeline.penguins, pipeline.overhead, pipeline.whole_test_set, reading.large_table)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in ONE_CORE + ALL_CORES])
parser.add_argument(
    "--fashion-mnist", type=lambda text: str(Path(text).resolve()), help="a folder of IDX files, to skip the download"
)
parser.add_argument("--device", default="cpu", help="of the rows that use the API")
arguments = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)

with tempfile.TemporaryDirectory() as folder:
    model, images = (item.to(arguments.device) for item in pipeline.classifier(Path(folder)))
    print("| Work | Size | Baseline, s | seann, s | Speed-up | |\n|---|---|--:|--:|--:|---|")
    for part in ONE_CORE + ALL_CORES:
        if arguments.only and part.__name__ not in arguments.only:
            continue
        for row in part(model, images) if part in ONE_CORE else part(Path(folder), arguments.fashion_mnist):
            ratio = row.baseline / row.ours
            beside = ("", "") if math.isnan(ratio) else (f"{row.baseline:.3g}", f"{ratio:,.{0 if ratio > 20 else 2}f}×")
            print(f"| {row.work} | {row.size} | {beside[0]} | {row.ours:.3g} | {beside[1]} | {row.note} |", flush=True)
