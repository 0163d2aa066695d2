rule attribute_gains:
    """SEA-NN's maps: each feature's marginal gain under greedy."""
    input:
        sources=sources("attributions"),
        dsfs=before("attributions"),
    output:
        maps=f"{RESULTS}/attributions/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/attributions/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("attributions"),
    conda:
        "../envs/seann.yaml"
    params:
        spec=stage_spec("attributions"),
    script:
        "../scripts/attribute_gains.py"


rule combine_heatmaps:
    """Any other ensemble's maps."""
    input:
        **MODEL_AND_SHARD,
        sources=sources("ensembles"),
    output:
        maps=f"{RESULTS}/ensembles/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/ensembles/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("ensembles"),
    conda:
        "../envs/seann.yaml"
    resources:
        **GPU,
    params:
        spec=stage_spec("ensembles"),
    script:
        "../scripts/explain.py"
