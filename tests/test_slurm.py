"""`make test-slurm`."""

import re
import subprocess

import pandas as pd
import pytest
from sklearn.datasets import load_wine
from test_cache import start_and_hold
from test_studies import PENGUINS, STUDY, TREE
from workflow import Project

pytestmark = pytest.mark.slurm
CLUSTER = ("--workflow-profile", "slurm", "--slurm-init-seconds-before-status-checks", "2")
CLUSTER += ("--seconds-between-status-checks", "2")

FLAKY = """
import os
import seann

class Flaky(seann.GeneralExplainer):
    def explain(self, x_in, **kwargs):
        if "SLURM_JOB_ID" not in os.environ:  # the forecast's rehearsal calls it too
            return x_in
        try:
            os.mkdir("failed once")
        except FileExistsError:
            return x_in
        raise MemoryError
"""


def test_a_study_gives_the_same_scores_on_a_cluster_where_a_job_fails_once(tmp_path):
    (tmp_path / "cluster").mkdir()
    (tmp_path / "cluster/flaky.py").write_text(FLAKY)
    load_wine(as_frame=True).frame.to_csv(tmp_path / "cluster/wine.csv", index=False)
    wine = PENGUINS | {"path": "wine.csv", "target_col": "target"}
    experiments = {
        f"{name} {kind}": {"data": data, "model": model}
        for name, data in {"penguins": PENGUINS, "wine": wine}.items()
        for kind, model in {"net": {"kind": "mlp", "epochs": 5}, "tree": TREE}.items()
    }
    changes = {"seeds": [0, 1, 2], "experiments": experiments, "claims": {}}
    project = Project(tmp_path / "cluster", is_warm=False).configure(**STUDY | changes)
    project.configure(explainers={"ablation": {"class": "FeatureAblation"}, "mine": {"class": "flaky.py:Flaky"}})
    output = project.run(*CLUSTER)
    assert len(re.findall("Trying to restart job", output)) == 1 and (project.results / "report.html").is_file()
    assert project.scores().groupby(["experiment", "seed"]).ngroups == 12
    pd.testing.assert_frame_equal(project.scores(), project.fresh_scores(tmp_path / "local"))
    jobs = subprocess.check_output(["scontrol", "show", "jobs"], text=True)
    assert "MinMemoryNode=8000M" in jobs  # the retry


def test_queued_jobs_do_what_was_planned_whatever_the_config_becomes(finished, tmp_path):
    project = Project.with_photos(tmp_path, is_warm=False)
    process = start_and_hold(project, *CLUSTER)
    project.configure(seed=5, metrics=["sparseness"])
    (project.folder / "go").touch()
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    ours, expected = (own.scores().query("method == 'mine'").reset_index(drop=True) for own in (project, finished))
    pd.testing.assert_frame_equal(ours, expected, atol=1e-6)


def test_short_stages_share_a_place_in_the_queue(finished, tmp_path):
    project = Project.with_photos(tmp_path, is_warm=False)
    assert "Any wait in the queue" in project.run(*CLUSTER)
    log = "".join(path.read_text() for path in tmp_path.glob(".snakemake/log/*.log"))
    assert project.scores().equals(finished.scores()) and (project.results / "report.html").is_file()
    # Data, classifier, two explainers on two shards, SEA and scores on each shard, the audit and the three results.
    assert len(re.findall("has been submitted with SLURM jobid", log)) == 1 + 1 + 4 + 2 + 2 + 1 + 3
    jobs = subprocess.check_output(["scontrol", "show", "jobs"], text=True)
    assert "MinMemoryNode=6000M" in jobs and "TimeLimit=08:00:00" in jobs
