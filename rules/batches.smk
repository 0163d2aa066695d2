# Short jobs in one process. These go before the stages' rules, which take over where an input can't be had.
for batch in plan.batches:
    BATCH = Batched(batch)
    workflow.ruleorder(batch.rule, *BATCH.rules)

    rule:
        name:
            batch.rule
        input:
            unpack(BATCH.inputs),
        output:
            BATCH.outputs,
        log:
            BATCH.logs,
        wildcard_constraints:
            shard=BATCH.shards,
        conda:
            "../envs/seann.yaml"
        threads: BATCH.threads
        resources:
            **BATCH.resources,
        params:
            order=BATCH.order,
        script:
            "../scripts/run.py"
