SCORE_SHARD = Planned("score_shard")


rule score_shard:
    """The scores of a shard's maps that no other file holds."""
    input:
        unpack(SCORE_SHARD.inputs),
    output:
        scores=f"{RESULTS}/metrics/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/metrics/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=SCORE_SHARD.labels,
    conda:
        "../envs/seann.yaml"
    resources:
        **SCORE_SHARD.resources,
    params:
        order=SCORE_SHARD.order,
    script:
        "../scripts/run.py"


SUMMARISE = Planned("summarise")


rule summarise:
    """Gather the scores of every run, with intervals, paired tests, ranks and verdicts."""
    input:
        unpack(SUMMARISE.inputs),
    output:
        bundle=f"{RESULTS}/bundles/summary/{{label}}.zip",
    log:
        f"{LOGS}/bundles/summary/{{label}}.log",
    wildcard_constraints:
        label=SUMMARISE.labels,
    conda:
        "../envs/seann.yaml"
    params:
        order=SUMMARISE.order,
    script:
        "../scripts/run.py"
