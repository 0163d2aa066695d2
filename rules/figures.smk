DRAW_FIGURES = Planned("draw_figures")


rule draw_figures:
    """Draw one experiment's figures as PNG and PDF."""
    input:
        unpack(DRAW_FIGURES.inputs),
    output:
        bundle=f"{RESULTS}/bundles/figures/{{label}}.zip",
    log:
        f"{LOGS}/bundles/figures/{{label}}.log",
    wildcard_constraints:
        label=DRAW_FIGURES.labels,
    conda:
        "../envs/seann.yaml"
    threads: DRAW_FIGURES.threads
    params:
        order=DRAW_FIGURES.order,
    script:
        "../scripts/run.py"


WRITE_REPORT = Planned("write_report")


rule write_report:
    """Write the page to open first."""
    input:
        unpack(WRITE_REPORT.inputs),
    output:
        bundle=f"{RESULTS}/bundles/report/{{label}}.zip",
    log:
        f"{LOGS}/bundles/report/{{label}}.log",
    wildcard_constraints:
        label=WRITE_REPORT.labels,
    conda:
        "../envs/seann.yaml"
    params:
        order=WRITE_REPORT.order,
    script:
        "../scripts/run.py"
