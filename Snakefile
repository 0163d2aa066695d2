# SEA-NN: explain a model's predictions, and score the explanations. See README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/classifier.smk"
include: "rules/heatmaps.smk"
include: "rules/thresholds.smk"
include: "rules/dsfs.smk"
include: "rules/attributions.smk"
include: "rules/metrics.smk"
include: "rules/audit.smk"
include: "rules/figures.smk"
include: "rules/publishing.smk"
include: "rules/batches.smk"


onstart:
    record_start(plan)
    if DISPLAY:
        DISPLAY.start(is_queued=workflow.non_local_exec)


onsuccess:
    if DISPLAY:
        DISPLAY.stop()
    print(closing_words(plan), file=sys.stderr)


onerror:
    if DISPLAY:
        DISPLAY.stop()


rule all:
    default_target: True
    input:
        within(plan.targets["all"]),


# A target for each stage: `snakemake heatmaps`.
for stage in [stage for stage in plan.targets if stage != "all"]:

    rule:
        name:
            stage
        input:
            within(plan.targets[stage]),
