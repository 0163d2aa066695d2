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
include: "rules/figures.smk"


onstart:
    plan.record_start()


onsuccess:
    print(closing_words(plan), file=sys.stderr)


rule all:
    default_target: True
    input:
        rules.summarise.output,
        rules.draw_figures.output,
        rules.write_report.output,


# A target for each stage: `snakemake heatmaps`.
for stage, files in {
    "data": plan.dataset,
    "classifier": [plan.classifier, plan.predictions],
    "heatmaps": plan.files(plan.of_kind("heatmaps")),
    "thresholds": plan.files(plan.of_kind("bitvectors")),
    "dsfs": plan.files(plan.of_kind("dsfs")),
    "attributions": plan.files(plan.maps.values()),
    "metrics": rules.summarise.output,
    "figures": rules.draw_figures.output,
    "report": rules.write_report.output,
}.items():

    rule:
        name:
            stage
        input:
            files,
