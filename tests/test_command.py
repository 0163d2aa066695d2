"""`seann check`, and the command in an unwelcoming place."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from test_config import ALIASES
from workflow import ROOT

from seann import cli


@pytest.fixture
def table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    rows = {
        "id": range(60),
        "home": ["NA", "EU", "\x1b[31m", None] * 15,
        "kind": [*["NA", "EU", "AS"] * 19, *[None] * 3],
    }
    rows |= {
        "price": [f"USD {value:.2f}" for value in rng.random(60)],
        "\x1b[2Jday": pd.date_range("2020-01-01", periods=60),
    }
    pd.DataFrame(rows).to_csv(tmp_path / "t.csv", index=False)
    data = {"kind": "table", "path": "t.csv", "target_col": "kind", "task": "classification"}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"data": data}))
    monkeypatch.chdir(tmp_path)
    return {"data": data}


def checked(capsys, *arguments):
    cli.check(list(arguments))
    return capsys.readouterr().out


def test_check_shows_what_was_read_and_writes_nothing(table, tmp_path, capsys):
    read = json.loads(checked(capsys, "config.yaml", "--json"))
    assert (read["samples"], read["classes"], read["left_out"]) == (
        57,
        {"AS": 19, "EU": 19, "NA": 19},
        {"no target": 3},
    )
    assert read["columns"] == {"home": "category", "price": "number", "\x1b[2Jday": "date"}
    assert read["split"] == {"train": 45, "test": 12} and read["model"]["outputs"] == 3 and read["seconds"] > 0
    text = checked(capsys)
    assert all(words in text for words in ("57 samples", "only numbers the rows", "no target", "'USD'", "\\x1b[2Jday"))
    assert "\x1b" not in text and sorted(path.name for path in tmp_path.iterdir()) == ["config.yaml", "t.csv"]


@pytest.mark.parametrize("model", [{"kind": "mlp"}, {"kind": "sklearn", "name": "sklearn.tree.DecisionTreeClassifier"}])
def test_the_forecast_counts_the_rows_that_the_methods_take(table, tmp_path, capsys, model):
    explainers = {"ablation": {"class": "FeatureAblation"}, "lime": {"class": "Lime", "params": {"n_samples": 50}}}
    config = table | {"model": model, "explainers": explainers, "ensembles": {}, "metrics": ["sparseness"]}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    assert json.loads(checked(capsys, "--json"))["rows"] == 12 * ((3 + 1) + 50)


def test_check_names_a_fault_in_one_line(table, tmp_path):
    (tmp_path / "t.csv").unlink()
    for arguments, message in (
        (["absent.yaml"], "Error: absent.yaml: "),
        ([], "Error: data.path: no such file or folder: t.csv$"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli.check(arguments)


def seann(folder, *arguments, **environment):
    command = [sys.executable, "-c", "from seann.cli import main; main()", *arguments]
    own = {key: value for key, value in os.environ.items() if key != "XDG_CACHE_HOME"} | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=own | environment, capture_output=True, text=True, timeout=120)


def test_a_run_refuses_endless_aliases(tmp_path):
    (tmp_path / "config.yaml").write_text(ALIASES)
    done = seann(tmp_path, "--cores", "1")
    assert done.returncode and "past the limit" in done.stdout + done.stderr


def test_a_dry_run_works_without_a_home_folder(table, tmp_path):
    done = seann(tmp_path, "-n", HOME="/dev/null/home")
    assert done.returncode == 0 and "Read 57 samples" in done.stderr, done.stderr


def test_loops_compile_where_numba_has_nowhere_to_write(monkeypatch):
    from numba.core import caching

    from seann.basics.compiling import compiled

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert compiled()(lambda value: value + 1)(2) == 3
