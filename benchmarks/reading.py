"""Reading a large table to the model's inputs, in a fresh process."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Row

ROWS = 1_000_000
STYLES = {"plain": {}, "European": {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}}


def write(path: Path, style: str) -> None:
    rng = np.random.default_rng(0)
    columns = {
        "kind": rng.choice(["cat", "dog", "fox"], ROWS),
        **{f"x{index}": rng.normal(size=ROWS) for index in range(5)},
        "count": rng.integers(0, 1000, ROWS),
        "colour": rng.choice(["red", "grün", "blue", None], ROWS),
        "town": rng.choice([f"town {letter}" for letter in "abcdefghijkl"], ROWS),
        "day": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 3650, ROWS), "D"),
    }
    pd.DataFrame(columns).to_csv(path, index=False, **STYLES[style])


def large_table(folder: Path, _: str | None) -> Iterator[Row]:
    from benchmarks.pipeline import timed

    for style in STYLES:
        timed(folder, "-m", "benchmarks.reading", "write", style)
        seconds = timed(folder, "-m", "benchmarks.reading", "read")[0]
        peak = (folder / "log.txt").read_text().strip()
        yield Row(f"Reading a table, {style}", f"{ROWS:,} rows, 10 columns", np.nan, seconds, f"peak {peak} GB")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path("large.csv"), sys.argv[2])
    else:
        from seann.pipeline.steps import data
        from seann.pipeline.steps.settings import DataSettings

        source = {"kind": "table", "path": "large.csv", "target_col": "kind", "task": "classification"}
        data.prepare("large.npz", [], [], DataSettings(data=source, seed=0, test_share=0.2))
        status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
        print(f"{int(status['VmHWM'].split()[0]) / 1e6:.2f}")
