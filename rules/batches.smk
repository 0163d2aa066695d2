# Short jobs in one process. A rule without wildcards goes before the stages' rules, unless it lacks an input.
for batch in plan.batches:
    members = [plan.jobs[place] for place in batch.jobs]

    rule:
        name:
            batch.rule
        input:
            unpack(inputs_if_fitting(batch, members)),
        output:
            within(path for job in members for path in paths_in(job.outputs)),
        log:
            within(job.log for job in members),
        conda:
            "../envs/seann.yaml"
        threads: max(job.threads for job in members)
        resources:
            **{name: amount for job in members for name, amount in job.resources.items()},
        params:
            order=order_of(members),
        script:
            "../scripts/run.py"
