rule compute_heatmaps:
    """One explainer's maps of one shard."""
    input:
        **MODEL_AND_SHARD,
    output:
        maps=f"{RESULTS}/heatmaps/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/heatmaps/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("heatmaps"),
    conda:
        "../envs/seann.yaml"
    resources:
        **GPU,
    params:
        spec=stage_spec("heatmaps"),
    script:
        "../scripts/explain.py"
