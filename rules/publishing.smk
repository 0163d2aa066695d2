# Copy the tables, the figures and the page from under their digests to their fixed names.
for part in ("publish_tables", "publish_figures", "publish_report"):
    PUBLISH = Planned(part)
    names = PUBLISH.jobs[plan.name, ""].outputs["files"]

    rule:
        name:
            part
        input:
            unpack(PUBLISH.inputs),
        output:
            [
                report(path, category="Figures") if path.endswith(".png") else path
                for path in (f"results/{{label}}/{name}" for name in names)
            ],
        log:
            f"results/{{label}}/logs/{part}.log",
        wildcard_constraints:
            label=PUBLISH.labels,
        localrule: True
        conda:
            "../envs/seann.yaml"
        params:
            order=PUBLISH.order,
        script:
            "../scripts/run.py"
