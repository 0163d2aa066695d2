rule draw_figures:
    """Draw each figure as PNG and PDF."""
    input:
        **ARTIFACTS,
        summary=rules.summarise.output.summary,
        pairs=rules.summarise.output.pairs,
        after_change=alarm(plan, "figures"),
    output:
        png=[report(plan.outputs["figures"][f"{name}_png"], category="Figures") for name in FIGURES],
        pdf=[plan.outputs["figures"][f"{name}_pdf"] for name in FIGURES],
        receipt=plan.receipt("figures"),
    log:
        f"{LOGS}/figures.log",
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.result_settings["figures"]),
    script:
        "../scripts/draw_figures.py"


rule write_report:
    """Write the page to open first."""
    input:
        **ARTIFACTS,
        bits=plan.files(stage.before for stage in plan.dsfs.values()),
        summary=rules.summarise.output.summary,
        run=rules.summarise.output.run,
        png=rules.draw_figures.output.png,
        after_change=alarm(plan, "report"),
    output:
        **plan.outputs["report"],
    log:
        f"{LOGS}/report.log",
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.result_settings["report"]),
    script:
        "../scripts/write_report.py"
