"""On a CUDA card, everything gives what it gives on the CPU: `make test-gpu`."""

import copy

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from safetensors.torch import load_file
from spaces import CASES
from test_contract import NEED_PLACES, REFUSED_METRICS, RUNNABLE, WITHOUT_PLACES, maps_of, scores_of
from workflow import Project, picture

import seann
from seann.models.numerics import full_precision
from seann.plugins.catalogue import BUILT_IN

pytestmark = pytest.mark.gpu
KINDS = [kind for kind in CASES if kind != "words"]


@pytest.fixture(autouse=True)
def without_tf32():
    with full_precision():
        yield


def on_card(case):
    return case._replace(model=copy.deepcopy(case.model).cuda(), inputs=case.inputs.cuda())


def suits(name, kind):
    lacks_places = kind in WITHOUT_PLACES and name.removeprefix("noisy ") in NEED_PLACES
    return not lacks_places and (kind == "image" or name != "ExtremalPerturbation")


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name in RUNNABLE for kind in KINDS if suits(name, kind)])
def test_every_method(name, kind):
    case = CASES[kind]()
    expected = maps_of(name, case)
    torch.testing.assert_close(maps_of(name, on_card(case)).cpu(), expected, atol=0.01 * expected.abs().max(), rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_every_metric(kind):
    case = CASES[kind]()
    for metric in sorted(BUILT_IN["metrics"].keys() - REFUSED_METRICS[kind] - {"mosaic"}):
        found, expected = (scores_of(metric, own, slice(None)) for own in (on_card(case), case))
        np.testing.assert_allclose(found, expected, rtol=0.01, atol=1e-3, err_msg=metric)


def loaded(folder, kind):
    classes = {
        "classifier": transformers.AutoModelForSequenceClassification,
        "t5": transformers.AutoModelForSeq2SeqLM,
        "chat": transformers.AutoModelForCausalLM,
    }
    return classes[kind].from_pretrained(tiny.text_model(folder, kind))


@pytest.mark.parametrize("method", [None, "IntegratedGradients", "ProbedSEA"])
def test_texts(method, tmp_path):
    model, texts = loaded(tmp_path, "classifier"), ["The films, not very good.", "bad long plot"]
    expected = seann.explain(model, texts, method=method)
    found = seann.explain(tmp_path, texts, method=method)  # a model that is named goes to the card
    for own, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(own.values, other.values, atol=2e-3)
    assert seann.evaluate(model.cuda(), texts, found)["value"].notna().all()


@pytest.mark.parametrize("kind", ["t5", "chat"])
def test_answers(kind, tmp_path):
    model, asked = loaded(tmp_path, kind), (["eiffel built the tower.", "rain.", "bread was bad."], "who?")
    expected = seann.explain_answer(model, *asked)
    np.testing.assert_allclose(seann.explain_answer(model.cuda(), *asked).values, expected.values, atol=2e-3)


@pytest.mark.parametrize(("kind", "method"), [("resnet", None), ("vit", None), ("vit", "AttentionRollout")])
def test_pictures(kind, method, tmp_path):
    folder, pictures = tiny.picture_classifier(tmp_path, kind), [picture(0, (50, 40)), picture(1, (33, 60))]
    model = transformers.AutoModelForImageClassification.from_pretrained(folder)
    found = seann.explain(folder, pictures, method=method)
    for own, other in zip(found, seann.explain(model, pictures, method=method), strict=True):
        assert own.probability == pytest.approx(other.probability, abs=1e-4)
        assert np.corrcoef(own.by_feature.ravel(), other.by_feature.ravel())[0, 1] > 0.8  # probing amplifies rounding
    assert found.plot().axes


def test_a_table():
    model, rows = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3)), torch.randn(20, 4)
    frame = pd.DataFrame(rows.numpy(), columns=list("abcd"))
    expected = seann.explain(model, frame[:3], background=frame).to_frame()
    pd.testing.assert_frame_equal(
        seann.explain(model.cuda(), frame[:3], background=frame).to_frame(), expected, atol=1e-5
    )


def test_the_same_seed_trains_the_same_model_and_gives_the_same_scores(tmp_path):
    (tmp_path / "first").mkdir()
    model = {"kind": "fashion_cnn", "epochs": 1}
    first = Project(tmp_path / "first", is_warm=False).configure(name="t", device="cuda", samples=16, model=model)
    first.run()
    pd.testing.assert_frame_equal(first.fresh_scores(tmp_path / "second"), first.scores())
    weights, again = map(load_file, tmp_path.glob("*/results/t/classifier/*/model.safetensors"))
    torch.testing.assert_close(weights, again, atol=0, rtol=0)
