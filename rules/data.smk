DOWNLOAD_DATA = Planned("download_data")


rule download_data:
    """Fetch and check a public data set. It runs locally, so compute nodes need no network."""
    input:
        unpack(DOWNLOAD_DATA.inputs),
    output:
        folder=directory(f"{RESULTS}/downloads/{{label}}"),
    log:
        f"{LOGS}/downloads/{{label}}.log",
    wildcard_constraints:
        label=DOWNLOAD_DATA.labels,
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        order=DOWNLOAD_DATA.order,
    script:
        "../scripts/run.py"


PREPARE_DATA = Planned("prepare_data")


rule prepare_data:
    """Check every sample, and split them."""
    input:
        unpack(PREPARE_DATA.inputs),
    output:
        dataset=f"{RESULTS}/data/{{label}}.npz",
    log:
        f"{LOGS}/data/{{label}}.log",
    wildcard_constraints:
        label=PREPARE_DATA.labels,
    conda:
        "../envs/seann.yaml"
    params:
        order=PREPARE_DATA.order,
    script:
        "../scripts/run.py"


CUT_SHARD = Planned("cut_shard")


rule cut_shard:
    """Store a shard's samples as the model sees them, with their targets."""
    input:
        unpack(CUT_SHARD.inputs),
    output:
        samples=f"{RESULTS}/samples/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/samples/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=CUT_SHARD.labels,
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        order=CUT_SHARD.order,
    script:
        "../scripts/run.py"
