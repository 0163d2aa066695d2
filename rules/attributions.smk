ATTRIBUTE_GAINS = Planned("attribute_gains")


rule attribute_gains:
    """SEA-NN's maps: each feature's marginal gain under greedy."""
    input:
        unpack(ATTRIBUTE_GAINS.inputs),
    output:
        maps=f"{RESULTS}/attributions/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/attributions/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=ATTRIBUTE_GAINS.labels,
    conda:
        "../envs/seann.yaml"
    params:
        order=ATTRIBUTE_GAINS.order,
    script:
        "../scripts/run.py"


COMBINE_HEATMAPS = Planned("combine_heatmaps")


rule combine_heatmaps:
    """Any other ensemble's maps."""
    input:
        unpack(COMBINE_HEATMAPS.inputs),
    output:
        maps=f"{RESULTS}/ensembles/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/ensembles/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=COMBINE_HEATMAPS.labels,
    conda:
        "../envs/seann.yaml"
    resources:
        **COMBINE_HEATMAPS.resources,
    params:
        order=COMBINE_HEATMAPS.order,
    script:
        "../scripts/run.py"
