"""The classifier stage: train or load the model, and test it on the held-out samples."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from seann import store
from seann.basics.errors import blame
from seann.basics.seeds import global_seed
from seann.config.sections import DataSection, FittedModel, SklearnModel
from seann.config.tasks import Task
from seann.modalities.reader import Dataset
from seann.models import estimators, head_fitting, training
from seann.models.classes import match
from seann.models.numerics import full_precision
from seann.models.predictor import Predictor, pick
from seann.models.targets import classes_of
from seann.pipeline.steps.network import checked_predictor, require_examples, some_rows, starting_network
from seann.pipeline.steps.runtime import choose_device, device_name
from seann.pipeline.steps.settings import ModelSettings, Reads, nothing_read
from seann.pipeline.steps.weights import write_state


@full_precision()
def prepare(
    dataset: str,
    pretrained: list[str],
    classifier: str,
    predictions: str,
    settings: ModelSettings,
    reads: Reads = nothing_read,
) -> None:
    section, task, seed = settings.model, settings.data.task, settings.seed
    place, stored = choose_device(settings.device, section), store.Artifact(dataset)
    data = settings.reader.open(stored, settings.reader.preprocessing(section, stored))
    with global_seed(seed):
        if isinstance(section, SklearnModel):
            fitted, state = _estimator(section, data, task, seed)
        elif isinstance(section, FittedModel):
            fitted, state = estimators.load_fitted(section), {}  # later jobs load the user's own again
        else:
            fitted = _network(section, data, settings.data, pretrained, place)
            state = fitted.state_dict()
    predictor = checked_predictor(fitted, section, settings.data, data, settings.rows)
    with blame("model"):
        names, outputs = match(data.classes, section, predictor.findings.outputs, classes_of(fitted))
    tested = _test(predictor, data, outputs)
    quality = {
        "held_out": len(data.test),
        "trained_on": len(data.train) * (section.train != "none"),
        "device": device_name(place),
        **(_quality(tested, predictor.task) if data.labelled else {}),
        "check": predictor.findings.summary(),
        "not_finite": data.arrays["ids"][data.test][~tested["finite"]].tolist(),
    }
    print(quality)
    write_state(classifier, state)
    arrays = {**tested, "outputs": outputs, "classes": np.array(names, str), "findings": predictor.findings.as_json()}
    arrays |= {"preprocessing": json.dumps(data.preprocessing), "quality": json.dumps(quality), "reads": reads()}
    store.write(predictions, arrays)


@torch.no_grad()
def _test(model: Predictor, data: Dataset, outputs: np.ndarray) -> dict[str, np.ndarray]:
    """For each held-out sample, the answer and the truth: a class (N,), or labels or numbers (N, outputs).

    `top` is the output that it predicts most strongly, with the probability `confidence`. `finite` is whether it
    has an answer at all.
    """
    like, parts = some_rows(data), []
    one_class = data.labels.dtype.kind == "i" and model.task != "regression"  # also where the model has sigmoids
    for part in tqdm(np.array_split(data.test, -(-len(data.test) // model.budget(like))), "testing"):
        inputs = model.place(torch.from_numpy(data.inputs(part)))
        logits, own = model.fast(inputs)(inputs), model.own_answers(inputs)
        top = logits.argmax(1) if own is None or own.ndim > 1 else own
        answers = top if one_class else model.answers(logits) if own is None else own
        probability = pick(model.outcomes(logits), top)
        parts.append([column.cpu().numpy() for column in (answers, top, probability, logits.isfinite().all(1))])
    predicted, top, confidence, finite = map(np.concatenate, zip(*parts, strict=True))
    labels = data.labels[data.test]
    if one_class:
        truth = outputs[labels]
    else:
        truth = np.full(predicted.shape, np.nan)
        if data.labelled:
            truth[:, outputs[:-1] if data.classes else [0]] = labels.reshape(len(labels), -1)
    right = ((predicted == truth) | np.isnan(truth)).reshape(len(truth), -1).all(1)
    return {
        "predicted": predicted,
        "truth": truth,
        "top": top,
        "confidence": confidence,
        "right": right,
        "finite": finite,
    }


def _quality(tested: dict[str, np.ndarray], task: Task) -> dict[str, float]:
    """Accuracy is the share of samples with every label right, and R² the mean over the outputs."""
    finite = tested["finite"]
    if task != "regression":
        return {"accuracy": float(tested["right"][finite].mean())}
    truth = tested["truth"][finite]
    return {"r2": float(np.nanmean(1 - ((tested["predicted"][finite] - truth) ** 2).mean(0) / truth.var(0)))}


def _estimator(model: SklearnModel, data: Dataset, task: Task, seed: int) -> tuple[Any, dict[str, Tensor]]:
    require_examples(data)
    with blame("model"):
        estimator = estimators.build_estimator(model, task, seed)
        estimators.fit(estimator, data.inputs(data.train), data.labels[data.train], task)
        state = estimators.to_state(estimator)
        estimators.from_state(state, model)  # fails here, and not in every later job, if it can't be stored
    return estimator, state


def _network(model: Any, data: Dataset, section: DataSection, pretrained: list[str], place: torch.device) -> nn.Module:
    # Fixed by the config, not by the cores at hand: training amplifies the rounding that threads change.
    torch.set_num_threads(model.threads)
    network = starting_network(model, data, section.task, pretrained).to(place)
    if model.train == "none":
        return network
    findings = checked_predictor(network, model, section, data).findings
    targets = training.as_targets(torch.from_numpy(data.labels[data.train]), findings.reading, findings.outputs)
    # Samples that have been read are kept between epochs, up to 400 MB.
    one = lru_cache(400_000_000 // data.raw(data.train[:1]).nbytes)(lambda index: data.raw(data.train[[index]]))

    def load(indices: np.ndarray) -> Tensor:
        raw = np.concatenate([one(index) for index in indices.tolist()])
        return torch.from_numpy(data.reader.as_inputs(raw, data.preprocessing)).to(place)

    with blame("model"):
        if model.train == "head":
            head_fitting.train_head(network, load, targets, findings.reading)
        else:
            from_scratch = not (model.weights or pretrained)
            training.train_all(network, load, targets.to(place), model, findings.reading, from_scratch)
    return network
