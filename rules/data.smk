rule download_data:
    """Fetch all of Fashion-MNIST. It runs locally, so compute nodes need no network."""
    output:
        files=plan.downloads or f"{RESULTS}/downloads/unused",
    log:
        f"{LOGS}/download.log",
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.data_settings),
    script:
        "../scripts/download_data.py"


rule prepare_data:
    """Check every sample, and split them."""
    input:
        downloads=plan.downloads,
    output:
        dataset=plan.dataset,
    log:
        f"{LOGS}/data.log",
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.data_settings),
    script:
        "../scripts/prepare_data.py"


rule cut_shard:
    """Store a shard's samples as the model sees them, with their targets."""
    input:
        dataset=plan.dataset,
        predictions=plan.predictions,
    output:
        samples=plan.samples.file("{shard}"),
    log:
        f"{LOGS}/samples/{{shard}}.log",
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        spec=shard_spec,
    script:
        "../scripts/cut_shard.py"
