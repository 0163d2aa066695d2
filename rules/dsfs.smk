TRAIN_DSFS = Planned("train_dsfs")


rule train_dsfs:
    """Fit one DSF to each sample."""
    input:
        unpack(TRAIN_DSFS.inputs),
    output:
        dsfs=f"{RESULTS}/dsfs/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/dsfs/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=TRAIN_DSFS.labels,
    conda:
        "../envs/seann.yaml"
    params:
        order=TRAIN_DSFS.order,
    script:
        "../scripts/run.py"
