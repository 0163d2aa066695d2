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
        predictions=kept(plan.predictions),
        after_change=alarm("summary"),
    output:
        table=f"{RESULTS}/scores.csv",
        summary=report(f"{RESULTS}/summary.csv", category="Scores"),
        pairs=f"{RESULTS}/comparisons.csv",
        latex=f"{RESULTS}/summary.tex",
        text=f"{RESULTS}/summary.txt",
        run=f"{RESULTS}/run.json",
        receipt=plan.receipt("summary"),
    log:
        f"{LOGS}/summary.log",
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.result_specs["summary"]),
    script:
        "../scripts/summarise.py"
