THRESHOLD_HEATMAPS = Planned("threshold_heatmaps")


rule threshold_heatmaps:
    """Each heatmap's top features, as bit-vectors."""
    input:
        unpack(THRESHOLD_HEATMAPS.inputs),
    output:
        bits=f"{RESULTS}/bitvectors/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/bitvectors/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=THRESHOLD_HEATMAPS.labels,
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        order=THRESHOLD_HEATMAPS.order,
    script:
        "../scripts/run.py"
