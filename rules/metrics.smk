rule score_shard:
    """Score every method on every metric, except where an earlier run already has."""
    input:
        **MODEL_AND_SHARD,
        maps=sources("metrics"),
    output:
        scores=f"{RESULTS}/metrics/{{label}}/{{shard}}.npz",
    log:
        f"{LOGS}/metrics/{{label}}/{{shard}}.log",
    wildcard_constraints:
        label=plan.labels("metrics"),
    conda:
        "../envs/seann.yaml"
    resources:
        **GPU,
    params:
        spec=stage_spec("metrics"),
    script:
        "../scripts/score_shard.py"


rule summarise:
    """Gather the scores, with intervals, paired tests and ranks."""
    input:
        **ARTIFACTS,
        predictions=plan.predictions,
        after_change=alarm(plan, "summary"),
    output:
        **plan.outputs["summary"],
    log:
        f"{LOGS}/summary.log",
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.result_settings["summary"]),
    script:
        "../scripts/summarise.py"
