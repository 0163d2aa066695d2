COMPUTE_HEATMAPS = Planned("compute_heatmaps")


rule compute_heatmaps:
    """One explainer's maps of one shard."""
    input:
        unpack(COMPUTE_HEATMAPS.inputs),
    output:
        maps=f"{RESULTS}/heatmaps/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/heatmaps/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=COMPUTE_HEATMAPS.labels,
    conda:
        "../envs/seann.yaml"
    resources:
        **COMPUTE_HEATMAPS.resources,
    params:
        order=COMPUTE_HEATMAPS.order,
    script:
        "../scripts/run.py"
