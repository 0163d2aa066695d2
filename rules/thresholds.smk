rule threshold_heatmaps:
    """Each heatmap's top features, as bit-vectors."""
    input:
        sources=sources("bitvectors"),
    output:
        bits=f"{RESULTS}/bitvectors/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/bitvectors/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("bitvectors"),
    conda:
        "../envs/seann.yaml"
    params:
        spec=stage_spec("bitvectors"),
    script:
        "../scripts/threshold_heatmaps.py"
