import os
import re
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

# In a checkout the package lies beside the Snakefile, also when another workflow uses this one as a module.
sys.path.append(str(Path(str(workflow.current_basedir)).parent))

from seann.basics.errors import InputError
from seann.basics.processes import short_lived
from seann.pipeline.digests import digest
from seann.pipeline.jobs import CACHE, Plan, needed_by, order_for, paths_in
from seann.pipeline.provenance import record_start
from seann.pipeline.publishing import closing_words

PREFIX = workflow.modifier.path_modifier.prefix or ""
# A job on a cluster parses this again. It loads the plan, since the config and the plugins may have changed by then.
PLAN_VARIABLE = f"SEANN_PLAN_{len(workflow.rules)}"


@short_lived()
def planned():
    from seann.pipeline import plan, shards, study

    files, arguments = workflow.overwrite_configfiles, workflow.config_settings.config_args or ()
    cores, nodes = workflow.resource_settings.cores, workflow.resource_settings.nodes
    slots = shards.Slots(nodes, on_cluster=True) if nodes else shards.Slots(cores or 1)
    try:
        return plan.make(
            study.resolve(config, files, arguments, not workflow.modifier.is_main_snakefile()), PREFIX, slots
        )
    except InputError as error:
        raise WorkflowError(str(error)) from None


def displayed():
    """Not for a module of another workflow, nor where the user has asked Snakemake for more or for less."""
    from snakemake.logging import logger

    from seann.pipeline.display import Display

    asked, resources = workflow.output_settings, workflow.resource_settings
    terminal = [handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"]
    if asked.verbose or asked.quiet or asked.printshellcmds or not (terminal and workflow.modifier.is_main_snakefile()):
        return None

    def due():
        return [list(map(str, job.output)) for job in workflow.dag.needrun_jobs()]

    display = Display(plan, due, resources.nodes or resources.cores or 1, asked.dryrun)
    terminal[0].addFilter(display)
    return display


DISPLAY = None
if workflow.is_main_process:
    plan, saved = planned()
    DISPLAY = displayed()
    os.environ[PLAN_VARIABLE] = str(saved)
    print(plan.opening_words, file=sys.stderr)
else:
    plan = Plan.load(os.environ[PLAN_VARIABLE])


envvars:
    PLAN_VARIABLE,


# Snakemake doesn't quote the interpreter's path for scripts, so reach one that has a space through a link.
if " " in sys.executable:
    link = CACHE / f"python-{digest(sys.prefix)}"
    if not link.is_symlink():
        link.symlink_to(sys.prefix)
    sys.executable = str(link / Path(sys.executable).relative_to(sys.prefix))

RESULTS = plan.results.removeprefix(PREFIX)
LOGS = f"{RESULTS}/logs"
JOBS = {}
for job in plan.jobs:
    JOBS.setdefault(job.rule, {})[job.label, job.shard] = job


def within(paths):
    """The plan's paths have a module's prefix, which Snakemake would add again."""
    return [path.removeprefix(PREFIX) for path in paths]


def inputs_of(jobs):
    """Snakemake goes by dates, which can't show that a file's content is wrong. So it is told to redo those."""
    workflow.dag.forcefiles.update(path for job in jobs if job.is_outdated for path in paths_in(job.outputs))
    return {name: within(paths) for name, paths in needed_by(jobs).items()}


class Batched:
    """Looks a batch's jobs up in the plan."""

    def __init__(self, batch):
        self.batch, self.shards = batch, "|".join(batch.jobs) or "none"
        shard = next(iter(batch.jobs))
        first = self.jobs({"shard": shard})
        self.rules = list(dict.fromkeys(job.rule for job in first))
        self.outputs, self.logs = (
            [path.replace(shard, "{shard}") if shard else path for path in within(paths)]
            for paths in (paths_in([job.outputs for job in first]), [job.log for job in first])
        )
        self.threads = max(job.threads for job in first)
        self.resources = {name: amount for job in first for name, amount in job.resources.items()}

    def jobs(self, wildcards):
        return [plan.jobs[place] for place in self.batch.jobs[wildcards.get("shard", "")]]

    def inputs(self, wildcards):
        """A batch is for a local run that wants all of it, and whose options name none of the stages' rules."""
        asked, resources = workflow.dag_settings, workflow.resource_settings
        apart = asked.forcerun or asked.until or asked.omit_from or asked.allowed_rules or asked.batch
        apart = apart or resources.overwrite_threads or resources.overwrite_resources
        is_wanted = set(asked.targets or [workflow.default_target]) & set(self.batch.targets)
        if workflow.executor_plugin and workflow.local_exec and is_wanted and not apart:
            return inputs_of(self.jobs(wildcards))
        return {"never": "the stages' own rules apply"}

    def order(self, wildcards):
        return order_for(self.jobs(wildcards), PLAN_VARIABLE)


class Planned:
    """Looks a rule's jobs up in the plan."""

    def __init__(self, rule):
        self.jobs = JOBS.get(rule, {})
        # Only these, so that no job writes under an outdated digest.
        self.labels = "|".join(sorted({re.escape(label) for label, _ in self.jobs})) or "none"
        self.resources = {name: self._resource(name) for job in self.jobs.values() for name in job.resources}

    def job(self, wildcards):
        return self.jobs[wildcards.label, wildcards.get("shard", "")]

    def inputs(self, wildcards):
        job, dag = self.job(wildcards), workflow.dag
        if job.is_from_other_data and not any(forced.name.endswith(job.rule) for forced in dag.forcerules):
            return {}
        return inputs_of([job])

    def order(self, wildcards):
        return order_for([self.job(wildcards)], PLAN_VARIABLE)

    def threads(self, wildcards):
        return self.job(wildcards).threads

    def _resource(self, name):
        return lambda wildcards: self.job(wildcards).resources.get(name, 0)


wildcard_constraints:
    shard=r"\d+-\d+-[0-9a-f]+",
