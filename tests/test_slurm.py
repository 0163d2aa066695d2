"""`make test-slurm`."""

import re
import subprocess

import pytest
from workflow import Project

pytestmark = pytest.mark.slurm


def test_a_cluster_gives_the_same_scores(finished, tmp_path):
    project = Project.with_photos(tmp_path)
    polling = ("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2")
    output = project.run("--workflow-profile", "slurm", *polling)
    assert project.scores().equals(finished.scores()) and (project.results / "report.html").is_file()
    # Data, classifier, two explainers on two shards, SEA and scores on each shard, and the results.
    assert len(re.findall("has been submitted with SLURM jobid", output)) == 1 + 1 + 4 + 2 + 2 + 1
    jobs = subprocess.check_output(["scontrol", "show", "jobs"], text=True)
    assert "MinMemoryNode=6000M" in jobs and "TimeLimit=08:00:00" in jobs
