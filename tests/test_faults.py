"""Interrupted runs, and the installed package. These take minutes: `make test-slow`."""

import os
import random
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from workflow import ROOT, Project

pytestmark = pytest.mark.slow


def interrupt(project, seconds, sign):
    """Signal Snakemake and all its jobs. Returns the artifacts that it had reported as finished, with their dates."""
    process = subprocess.Popen(
        project.command(),
        cwd=project.folder,
        env=project.environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job's shell ignores it
    )
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=seconds)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, sign)
    process.communicate()
    incomplete = project.folder / ".snakemake/incomplete"
    running = len(list(incomplete.iterdir())) if incomplete.is_dir() else 0
    return {path: path.stat().st_mtime_ns for path in project.results.glob("*/*/[0-9]*.npz")}, running


@pytest.mark.parametrize(("sign", "times"), [(signal.SIGINT, 3), (signal.SIGKILL, 20)])
def test_an_interrupted_run_ends_with_the_same_scores(finished, tmp_path, sign, times):
    project, moments, hits = Project.with_photos(tmp_path, is_warm=False), random.Random(0), 0
    while hits < times:
        before, running = interrupt(project, moments.uniform(0.5, 9), sign)
        if (project.results / "report.html").exists():
            project.run("--unlock")
            project.run()
            assert project.scores().equals(finished.scores())
            shutil.rmtree(project.results)
            continue
        hits += 1
        if sign == signal.SIGKILL:
            project.run("--unlock")
    project.run()
    assert project.scores().equals(finished.scores())
    redone = [path for path, date in before.items() if path.stat().st_mtime_ns != date]
    assert len(redone) <= running


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_loses_nothing(finished, tmp_path):
    project = Project.with_photos(tmp_path, is_warm=False)
    (tmp_path / "results").mkdir()
    script = 'mount -t tmpfs -o size=400k none results; "$@" > full.log 2>&1; cp -a results saved'
    subprocess.run(["unshare", "-m", "bash", "-c", script, "-", *project.command()], cwd=tmp_path, check=True)
    assert "No space left on device" in (tmp_path / "full.log").read_text()
    (tmp_path / "results").rmdir()
    (tmp_path / "saved").rename(tmp_path / "results")
    before = {path: path.stat().st_mtime_ns for path in project.results.glob("heatmaps/*/[0-9]*.npz")}
    project.run()
    assert before and all(path.stat().st_mtime_ns == date for path, date in before.items())
    assert project.scores().equals(finished.scores())


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_runs_in_an_empty_folder(tmp_path, source):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--upgrade", "--target", site, package]

    def seann(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(
            [site / "bin/seann", *arguments], cwd=work, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    subprocess.run(install, check=True)
    assert str(site / "seann/workflow/profiles/default") in seann("--cores", "all")
    assert (work / "results/default/report.html").is_file()
    subprocess.run(install, check=True)
    assert "Nothing to be done" in seann("--cores", "all")
    seann("--report", "workflow.html")
    assert "gallery.png" in (work / "workflow.html").read_text()
    assert "results/penguins/scores.csv" in seann("-n", "--configfile", "configs/penguins.yaml")
