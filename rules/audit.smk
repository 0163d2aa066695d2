AUDIT_MODEL = Planned("audit_model")


rule audit_model:
    """Remove the regions that many samples' maps share, and see what the model loses."""
    input:
        unpack(AUDIT_MODEL.inputs),
    output:
        audit=f"{RESULTS}/audits/{{label}}.npz",
    log:
        f"{LOGS}/audits/{{label}}.log",
    wildcard_constraints:
        label=AUDIT_MODEL.labels,
    conda:
        "../envs/seann.yaml"
    resources:
        **AUDIT_MODEL.resources,
    params:
        order=AUDIT_MODEL.order,
    script:
        "../scripts/run.py"
