rule fetch_weights:
    """Fetch pretrained weights. It runs locally, so compute nodes need no network."""
    output:
        weights=next(iter(plan.pretrained), f"{RESULTS}/weights/unused"),
    log:
        f"{LOGS}/weights.log",
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        spec=spec(plan.weights_settings),
    script:
        "../scripts/fetch_weights.py"


rule prepare_classifier:
    """Train or load the model, and test it on the held-out samples."""
    input:
        dataset=plan.dataset,
        pretrained=plan.pretrained,
    output:
        classifier=plan.classifier,
        predictions=plan.predictions,
    log:
        f"{LOGS}/classifier.log",
    conda:
        "../envs/seann.yaml"
    threads: getattr(plan.config.model, "threads", 1)
    resources:
        **GPU,
    params:
        spec=spec(plan.model_settings),
    script:
        "../scripts/prepare_classifier.py"
