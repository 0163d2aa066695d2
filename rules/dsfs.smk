rule train_dsfs:
    """Fit one DSF to each sample."""
    input:
        sources=sources("dsfs"),
        bits=before("dsfs"),
    output:
        dsfs=f"{RESULTS}/dsfs/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/dsfs/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("dsfs"),
    conda:
        "../envs/seann.yaml"
    params:
        spec=stage_spec("dsfs"),
    script:
        "../scripts/train_dsfs.py"
