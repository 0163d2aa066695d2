import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

# In a checkout the package lies beside the Snakefile, also when another workflow uses this one as a module.
sys.path.append(str(Path(str(workflow.current_basedir)).parent))

from seann.basics.errors import InputError
from seann.pipeline.experiment import resolve
from seann.pipeline.digests import digest
from seann.pipeline.freshness import alarm, closing_words, settle
from seann.pipeline.plan import Plan
from seann.report import FIGURES
from seann.report.reading import short_form

try:
    experiment = resolve(config, workflow.overwrite_configfiles, workflow.config_settings.config_args or ())
    plan = Plan(experiment, workflow.modifier.path_modifier.prefix or "", not workflow.is_main_process)
except InputError as error:
    raise WorkflowError(str(error)) from None

if workflow.is_main_process:
    print(short_form(plan.read), file=sys.stderr)
    settle(plan)

# Snakemake doesn't quote the interpreter's path for scripts, so reach one that has a space through a link.
if " " in sys.executable:
    link = plan.cache / f"python-{digest(sys.prefix)}"
    if not link.is_symlink():
        link.symlink_to(sys.prefix)
    sys.executable = str(link / Path(sys.executable).relative_to(sys.prefix))

RESULTS = plan.results
LOGS = f"{RESULTS}/logs"
# `gpu` is what a cluster job asks for. `gpu_jobs` is what local jobs share, up to the profile's total.
GPU = {"gpu_jobs": 1} if plan.shares_gpu else {}
GPU |= {"gpu": 1} if plan.config.device == "cuda" else {}


wildcard_constraints:
    shard=r"\d+-\d+",


def spec(settings):
    # From a function, since Snakemake would take braces in plain text for wildcards.
    return lambda wildcards: settings.as_json()


def stage_spec(kind):
    return lambda wildcards: plan.stages[kind, wildcards.label].settings.as_json()


def shard_spec(wildcards):
    span = tuple(int(end) for end in wildcards.shard.split("-"))
    return plan.samples.settings.model_copy(update={"span": span}).as_json()


def sources(kind):
    return lambda w: [stage.file(w.shard) for stage in plan.stages[kind, w.label].sources]


def before(kind):
    return lambda w: plan.stages[kind, w.label].before.file(w.shard)


# What each job that calls the model reads, and what each job that reports reads.
MODEL_AND_SHARD = {
    "dataset": plan.dataset,
    "classifier": plan.classifier,
    "samples": plan.samples.file("{shard}"),
}
ARTIFACTS = {
    "samples": plan.files([plan.samples]),
    "maps": plan.files(plan.maps.values()),
    "scores": plan.files([plan.scores]),
    "dsfs": plan.files(plan.dsfs.values()),
}
