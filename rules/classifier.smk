FETCH_WEIGHTS = Planned("fetch_weights")


rule fetch_weights:
    """Fetch pretrained weights. It runs locally, so compute nodes need no network."""
    input:
        unpack(FETCH_WEIGHTS.inputs),
    output:
        weights=f"{RESULTS}/weights/{{label}}.safetensors",
    log:
        f"{LOGS}/weights/{{label}}.log",
    wildcard_constraints:
        label=FETCH_WEIGHTS.labels,
    localrule: True
    conda:
        "../envs/seann.yaml"
    params:
        order=FETCH_WEIGHTS.order,
    script:
        "../scripts/run.py"


PREPARE_CLASSIFIER = Planned("prepare_classifier")


rule prepare_classifier:
    """Train or load the model, and test it on the held-out samples."""
    input:
        unpack(PREPARE_CLASSIFIER.inputs),
    output:
        classifier=f"{RESULTS}/classifier/{{label}}/model.safetensors",
        predictions=f"{RESULTS}/classifier/{{label}}/predictions.npz",
    log:
        f"{LOGS}/classifier/{{label}}.log",
    wildcard_constraints:
        label=PREPARE_CLASSIFIER.labels,
    conda:
        "../envs/seann.yaml"
    threads: PREPARE_CLASSIFIER.threads
    resources:
        **PREPARE_CLASSIFIER.resources,
    params:
        order=PREPARE_CLASSIFIER.order,
    script:
        "../scripts/run.py"
