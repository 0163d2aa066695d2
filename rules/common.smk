import json
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

# In a checkout the package lies beside the Snakefile, also when another workflow uses this one as a module.
sys.path.append(str(Path(str(workflow.current_basedir)).parent))

from seann.errors import InputError
from seann.experiment import resolve
from seann.plan import Plan
from seann.report import FIGURES

try:
    plan = Plan(resolve(config, workflow.overwrite_configfiles), workflow.modifier.path_modifier.prefix or "")
except InputError as error:
    raise WorkflowError(str(error)) from None

RESULTS = plan.results
LOGS = f"{RESULTS}/logs"
# `gpu` is what a cluster job asks for. `gpu_jobs` is what local jobs share, up to the profile's total.
GPU = {"gpu_jobs": 1} if plan.shares_gpu else {}
GPU |= {"gpu": 1} if plan.config.device == "cuda" else {}


wildcard_constraints:
    shard=r"\d+-\d+",


def kept(files):
    """An artifact's path says what it was made from, so its date means nothing unless the user forces a rule."""
    return files if workflow.dag_settings and workflow.dag_settings.forcerun else ancient(files)


def spec(settings):
    # From a function, since Snakemake would take braces in plain text for wildcards.
    return lambda wildcards: json.dumps(settings)


def stage_spec(kind):
    return lambda wildcards: json.dumps(plan.stages[kind, wildcards.label].spec)


def shard_spec(wildcards):
    return json.dumps({**plan.samples.spec, "span": [int(end) for end in wildcards.shard.split("-")]})


def sources(kind):
    return lambda wildcards: kept([stage.file(wildcards.shard) for stage in plan.stages[kind, wildcards.label].sources])


def before(kind):
    return lambda wildcards: kept(plan.stages[kind, wildcards.label].before.file(wildcards.shard))


def alarm(result):
    """An input that is newer than the outputs of `result` exactly when their receipt is outdated."""
    path = plan.alarm(result, may_write=workflow.is_main_process)
    return path if workflow.is_main_process and not plan.is_current(result) else ancient(path)


# What each job that calls the model reads, and what each job that reports reads.
MODEL_AND_SHARD = {
    "dataset": kept(plan.dataset),
    "classifier": kept(plan.classifier),
    "samples": kept(plan.samples.file("{shard}")),
}
ARTIFACTS = {
    "samples": kept(plan.files([plan.samples])),
    "maps": kept(plan.files(plan.maps.values())),
    "scores": kept(plan.files([plan.scores])),
    "dsfs": kept(plan.files(plan.dsfs.values())),
}
