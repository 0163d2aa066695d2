"""`seann check`, and the command in an unwelcoming place."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
import yaml
from test_config import ALIASES
from workflow import ROOT, command, picture

from seann.pipeline import study
from seann.pipeline.jobs import Job, Plan
from seann.pipeline.progress import Progress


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
    command("check", *arguments)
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
    assert json.loads(checked(capsys, "--json"))["rows"] == 12 * ((3 + 1) + 50) * 16  # background rows


def test_check_names_a_fault_in_one_line(table, tmp_path):
    (tmp_path / "t.csv").unlink()
    for arguments, message in (
        (["absent.yaml"], "Error: absent.yaml: "),
        ([], "Error: data.path: no such file or folder: t.csv$"),
    ):
        with pytest.raises(SystemExit, match=message):
            command("check", *arguments)


def seann(folder, *arguments, **environment):
    command = [sys.executable, "-c", "from seann.cli import main; main()", *arguments]
    own = {key: value for key, value in os.environ.items() if key != "XDG_CACHE_HOME"} | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=own | environment, capture_output=True, text=True, timeout=120)


def test_a_run_refuses_endless_aliases(tmp_path):
    (tmp_path / "config.yaml").write_text(ALIASES)
    done = seann(tmp_path, "--cores", "1")
    assert done.returncode and "past the limit" in done.stdout + done.stderr


@pytest.mark.slow
def test_a_dry_run_works_without_a_home_folder(table, tmp_path):
    done = seann(tmp_path, "-n", HOME="/dev/null/home")
    assert done.returncode == 0 and "Read 57 samples" in done.stderr, done.stderr


def test_loops_compile_where_numba_has_nowhere_to_write(monkeypatch):
    from numba.core import caching

    from seann.basics.compiling import compiled

    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert compiled()(lambda value: value + 1)(2) == 3


def test_the_help_is_short_and_loads_nothing_heavy(tmp_path):
    done = seann(tmp_path, "--help", PYTHONPROFILEIMPORTTIME="1")
    assert len(done.stdout.splitlines()) < 30 and "seann explain" in done.stdout
    assert not any(f" {name}\n" in done.stderr for name in ("torch", "numpy", "pydantic", "snakemake"))
    assert seann(tmp_path, "--version").stdout == f"seann {version('seann')}\n"


@pytest.mark.parametrize("kind", ["classes", "numbers", "folder", "list", "arrays"])
def test_init_writes_a_config_that_reads_the_data(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, rows = {"folder": "my: #1", "arrays": "a.npz"}.get(kind, "my: #1.csv"), np.arange(40)
    for label in ("a", "b"):
        (tmp_path / "my: #1" / label).mkdir(parents=True)
        picture(0).save(tmp_path / "my: #1" / label / "0.png")
    np.savez("a.npz", inputs=np.zeros((40, 1, 9)), labels=rows % 2)
    columns = {"x": rows / 8, "y": rows / 4, "no: #": rows / 2 if kind == "numbers" else rows % 2}
    listed = {"path": ["my: #1/a/0.png"]}
    pd.DataFrame(listed if kind == "list" else columns).to_csv("my: #1.csv", sep=";", decimal=",", index=False)
    command("init", path, *["--target", "no: #"] * (kind == "classes"))
    config = study.from_file("config.yaml").experiments[0].config
    assert config.data.path == path and config.data.task == ("regression" if kind == "numbers" else "classification")
    assert getattr(config.data, "target_col", None) == {"classes": "no: #", "numbers": "y"}.get(kind)
    assert config.model.train == {"folder": "head", "list": "none"}.get(kind, "all")
    with pytest.raises(SystemExit, match="exists already"):
        command("init", path)


def test_a_failure_shows_its_cause_once_with_the_plugins_line(project):
    project.edit("mine.py", "return x_in", "assert 'png' not in kwargs['ids'][0], 'no \\x1b good'\n        return x_in")
    output = project.run("--keep-going", succeeds=False)
    assert output.count("Error: explainers.mine: AssertionError: no \\x1b good (mine.py, line 8)") == 1
    assert len(output.splitlines()) < 12, output


def test_progress_follows_the_jobs_files(tmp_path):
    def job(name, seconds, shard=""):
        files = {"inputs": {}, "outputs": {"it": str(tmp_path / name)}, "log": str(tmp_path / f"{name}.log")}
        return Job("score_shard", "", name, **files, shard=shard, seconds=seconds)

    jobs = [job("first", 17), job("left", 77, "a"), job("right", 77, "b"), job("done before", 500)]
    progress = Progress(Plan("", "", jobs, [], {}, "", "", {}), [[own.outputs["it"]] for own in jobs[:3]], slots=8)
    assert progress.planned_seconds == 20 + 80 and progress.state().share == 0
    for name in ("first", "left.log"):
        (tmp_path / name).touch()
    assert progress.state().share == pytest.approx(0.2, abs=0.05) and progress.state().doing == "scoring"


def test_a_process_that_has_loaded_torchs_compiler_exits_in_silence():
    program = "from seann.basics.processes import short_lived\nwith short_lived(): import torchvision"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""
