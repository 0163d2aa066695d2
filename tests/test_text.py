"""Texts, and the answers of language models."""

import json

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from workflow import Project, command, resolve

import seann
from seann.modalities.text import coding
from seann.modalities.text.coding import Text
from seann.modalities.text.features import Words
from seann.modalities.text.files import plain_texts
from seann.modalities.text.spans import features_in, words_in
from seann.models import libraries
from seann.pipeline import preflight

TEXTS = ["The films, not very good.", "bad", "goodness was  the\nplot"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    kinds = ("classifier", "decoder classifier", "t5", "causal", "chat")
    return {kind: tiny.text_model(tmp_path_factory.mktemp("model"), kind) for kind in kinds}


def keywords(texts):
    """Either word of praise is enough."""
    return [[0, 4.0 * ("good" in text or "great" in text) - 1.5 * ("long" in text) - 1] for text in texts]


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("It isn't well-made, (Dr. É)!  $1,200.50", "auto", ["It", "isn't", "well-made,", "(Dr.", "É)!", "$1,200.50"]),
        ("好看👍🏽 हिन्दी مَرحبا one,two", "word", ["好", "看", "👍🏽", "हिन्दी", "مَرحبا", "one,", "two"]),
        (
            'Dr. J. Li paid 3.5 pounds. "Why?" he said\n\n好。好',
            "sentence",
            ["Dr. J. Li paid 3.5 pounds.", '"Why?"', "he said", "好。", "好"],
        ),
        ("One two three. " * 40, "auto", ["One two three."] * 40),
    ],
)
def test_features_are_as_they_were_written(text, unit, expected):
    assert [text[start:stop] for start, stop in features_in(text, unit)] == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=30).filter(words_in), st.randoms(use_true_random=False))
def test_any_text_is_kept_whole_and_loses_only_the_words_removed(text, random):
    own = Text(text, words_in(text))
    codes, kept = torch.from_numpy(coding.encode([own], 40)), [random.random() < 0.5 for _ in own.spans]
    space = Words(len(kept))
    assert space.decode(codes) == [text] and "".join(own.features) == "".join(
        c for c in text if words_in(c) or c in "".join(own.features)
    )
    (left,) = space.decode(space.remove(codes, ~torch.tensor([kept])))
    assert "".join(left.split()) == "".join("".join(np.array(own.features, object)[kept]).split())


@pytest.mark.parametrize(("mask", "expected"), [(False, {"b c", "a c", "a b"}), ("_", {"_ b c", "a _ c", "a b _"})])
def test_a_removed_word_is_deleted_or_masked(mask, expected):
    seen = set()
    seann.explain(lambda texts: seen.update(texts) or keywords(texts), "a b c", method="FeatureAblation", mask=mask)
    assert {text for text in seen if len(text.replace("_", "").split()) == 2} == expected


def test_each_of_two_sufficient_words_gets_credit_where_leaving_one_out_sees_neither():
    text = "a good if long film , with a great cast"
    (found,), (ablated,) = (seann.explain(keywords, text, method=method) for method in (None, "FeatureAblation"))
    assert found.features == text.split() and found.groups == [[1, 8]] and found.r2 > 0.99
    np.testing.assert_allclose(found.values, [0, 4, 0, -1.5, 0, 0, 0, 0, 4, 0], atol=0.05)
    assert not ablated.values[[1, 8]].any() and found.removed == 2 and found.without_top < 0.1


@pytest.mark.parametrize("kind", ["classifier", "decoder classifier"])
@pytest.mark.parametrize("method", [None, "Saliency", "IntegratedGradients", "Lime", "SEA", "ProbedSEA", "Shapley"])
def test_a_texts_result_is_the_same_alone_and_its_probability_the_pipelines(folders, kind, method):
    pipeline = transformers.pipeline("text-classification", folders[kind])
    found = seann.explain(folders[kind], TEXTS, method=method)
    for own, text, expected in zip(found, TEXTS, pipeline(TEXTS), strict=True):
        assert own.features == text.split() and own.values.shape == (len(own.features),)
        assert (own.target, own.probability) == (expected["label"], pytest.approx(expected["score"], abs=1e-5))
    np.testing.assert_allclose(seann.explain(pipeline, TEXTS[2], method=method)[0].values, found[2].values, atol=1e-4)


def test_integrated_gradients_add_up_over_words_to_the_change_from_empty_embeddings(folders):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folders["classifier"])
    method = {"class": "IntegratedGradients", "params": {"n_steps": 300}}
    (found,) = seann.explain(model, TEXTS[0], "POSITIVE", method=method)
    whole = model.get_input_embeddings()(tiny.tokenizer()(TEXTS[0], return_tensors="pt")["input_ids"]).detach()
    empty = whole.index_fill(1, torch.arange(1, whole.shape[1] - 1), 0)
    change = model(inputs_embeds=whole).logits[0, 1] - model(inputs_embeds=empty).logits[0, 1]
    assert found.values.sum() == pytest.approx(change.item(), abs=2e-3)


def test_a_text_is_never_cut_in_silence(folders):
    with pytest.raises(seann.InputError, match=r"inputs\[1\]: it has 32 tokens, and the model reads 24"):
        seann.explain(folders["classifier"], ["good", "bad " * 30])
    with pytest.warns(UserWarning, match="1 text"):
        assert len(seann.explain(folders["classifier"], "bad " * 30, truncate=True)[0].features) == 22
    with pytest.raises(seann.InputError, match="no word in it"):
        seann.explain(keywords, ["good", " "])


def test_texts_are_scored_with_rationales_stored_and_stay_text(tmp_path):
    texts = ["<b>good</b> $x^$ \x1b[2J film", "long but great"]
    found = seann.explain(keywords, pd.Series(texts), 1)
    found.save(tmp_path / "found.npz")
    again = seann.load_explanations(tmp_path / "found.npz")
    masks = [["good" in word or "great" in word for word in own.features] for own in found]
    scores = seann.evaluate(keywords, texts, again, metrics=["pointing_game", "mask_auc", "jaccard"], masks=masks)
    assert scores["value"].tolist() == [1] * 6 and again.to_frame()["feature"].iloc[-1] == "great"
    assert "<b>good" not in again.to_html() and "\x1b[2J" not in again[0].in_colour() + repr(again)
    assert again.plot().as_png(30).startswith(b"\x89PNG")


def test_the_command_takes_sentences_and_files(folders, tmp_path, capsys):
    (tmp_path / "a.txt").write_bytes("very good".encode("utf-16"))
    command("explain", "the bad plot", tmp_path / "a.txt", "--model", folders["classifier"], "-o", tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["feature"].tolist() == ["the", "bad", "plot", "very", "good"]


SOURCES = ["Eiffel built the tower.", "The rain was long.", "Bread was good."]


@pytest.mark.parametrize("kind", ["t5", "causal", "chat"])
def test_an_answers_probability_is_the_models_own(folders, kind):
    loader = transformers.AutoModelForSeq2SeqLM if kind == "t5" else transformers.AutoModelForCausalLM
    model, tokenizer = loader.from_pretrained(folders[kind]), transformers.AutoTokenizer.from_pretrained(folders[kind])
    prompt = f"Context: {' '.join(SOURCES)} Question: who?"
    prompt = tokenizer(f"[CLS] {prompt} [MASK]" if kind == "chat" else f"{prompt} Answer:")["input_ids"]
    answer = tokenizer("eiffel tower", add_special_tokens=False)["input_ids"]
    given, labels = (prompt, answer) if kind == "t5" else (prompt + answer, [-100] * len(prompt) + answer)
    expected = (-2 * model(torch.tensor([given]), labels=torch.tensor([labels])).loss).exp().item()
    found = seann.explain_answer(model.train(), " ".join(SOURCES), "who?", "eiffel tower")
    assert found.features == SOURCES and found.probability == pytest.approx(expected, rel=1e-4) and model.training
    assert found.rows <= 2**3 + 3 and "eiffel tower" in found._repr_html_()


def test_without_an_answer_the_models_own_is_explained(folders):
    found = seann.explain_answer(folders["causal"], SOURCES, "who?")
    prompt = f"Context: {' '.join(SOURCES)}\n\nQuestion: who?\nAnswer:"
    generator = transformers.pipeline("text-generation", folders["causal"])
    tokens = generator(prompt, do_sample=False, max_new_tokens=64, return_tensors=True)[0]["generated_token_ids"]
    assert found.answer == generator.tokenizer.decode(
        tokens[len(generator.tokenizer(prompt)["input_ids"]) :], skip_special_tokens=True
    )
    with pytest.raises(seann.InputError, match="the model reads 200"):
        seann.explain_answer(folders["causal"], SOURCES * 20, "who?", "eiffel")
    with pytest.raises(seann.InputError, match="explain_answer"):
        seann.explain(folders["causal"], "good")


def test_the_pipeline_explains_texts_and_answers_as_the_api_does(folders, tmp_path):
    texts = [*TEXTS, "good <b>film</b>", "the long plot was bad"]
    rows = {
        "Text": texts,
        "label": ["POSITIVE", "NEGATIVE"] * 2 + ["NEGATIVE"],
        "why": ["very good", "", "the", "good", "bad|long"],
    }
    pd.DataFrame(rows).to_csv(tmp_path / "texts.csv", index=False)
    asked = {"sources": SOURCES, "question": "who?", "answer": "eiffel", "evidence": [0]}
    (tmp_path / "q.jsonl").write_text(
        json.dumps(asked) + "\n" + json.dumps({"context": "Rain. Bread was bad.", "question": "who?"})
    )
    experiments = {
        "texts": {
            "data": {"kind": "text", "path": "texts.csv", "rationale_col": "why"},
            "model": {"kind": "huggingface", "name": folders["classifier"]},
            "explainers": {
                "dsf": {"class": "FittedDSF"},
                "ig": {"class": "IntegratedGradients"},
                "random": {"class": "Random"},
            },
            "ensembles": {"sea": {"class": "SEA", "of": ["dsf", "ig"]}},
        },
        "answers": {
            "data": {"kind": "answers", "path": "q.jsonl"},
            "model": {"kind": "huggingface", "name": folders["causal"]},
        },
    }
    project = Project(tmp_path).configure(name="t", experiments=experiments, metrics=["deletion", "mask_auc"])
    project.run()
    for method, name in (("FittedDSF", "dsf"), ("IntegratedGradients", "ig")):
        maps = seann.load_maps(project.results, name, experiment="texts")
        for place, own in enumerate(seann.explain(folders["classifier"], texts, method=method)):
            np.testing.assert_allclose(maps[str(place)], own.values, atol=1e-4)
    expected = seann.explain_answer(folders["causal"], SOURCES, "who?", "eiffel").values
    np.testing.assert_allclose(seann.load_maps(project.results, "dsf", experiment="answers")["0"], expected, atol=1e-4)
    assert project.scores().query("metric == 'mask_auc' and method == 'random'")["value"].notna().sum() == 4 + 1
    assert "<b>film" not in (project.results / "report.html").read_text()


@pytest.mark.parametrize("form", ["folder", "jsonl", "csv"])
def test_every_form_of_a_text_data_set_reads_alike(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"text": ['café, "good"\nfilm', "long", " "], "label": ["a", "b", "b"]})
    for place, row in rows.iterrows():
        (tmp_path / "folder" / row["label"]).mkdir(parents=True, exist_ok=True)
        (tmp_path / f"folder/{row['label']}/{place}.txt").write_bytes(
            row["text"].replace("\n", "\r\n").encode("cp1252")
        )
    rows.to_json("jsonl.jsonl", orient="records", lines=True)
    rows.to_csv("csv.csv", index=False, sep=";", encoding="utf-8-sig")
    (tmp_path / "mine.py").write_text("def build():\n    return lambda texts: [[len(text), 1.0] for text in texts]\n")
    data = {"kind": "text", "path": form if form == "folder" else f"{form}.{form}"}
    checked = preflight.check(resolve({"data": data, "model": {"kind": "fitted", "factory": "mine.py:build"}}))
    assert (
        checked.features.decode(torch.from_numpy(checked.data.inputs(checked.data.test))) == rows["text"][:2].tolist()
    )
    assert checked.answer.read["classes"] == {"a": 1, "b": 1} and checked.answer.read["left_out"] == {"no text": 1}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text('ab ,;"\n', max_size=12).map("x{}y".format), min_size=1, max_size=4), st.sampled_from(",;"))
def test_a_sheets_texts_may_hold_breaks_delimiters_and_quotes(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "prose.csv"
    pd.DataFrame({"text": texts, "label": "a"}).to_csv(path, index=False, sep=delimiter)
    assert plain_texts(path) == texts


@pytest.mark.parametrize("later", ["good,b\n", 'a "good" film,b\n'])
def test_a_stray_quote_among_texts_is_named(tmp_path, later):
    (tmp_path / "texts.csv").write_text(f'text,label\n"bad,a\n{later}')
    with pytest.raises(seann.InputError, match="line 2 opens a quote"):
        plain_texts(tmp_path / "texts.csv")


def test_the_forecast_goes_by_a_text_of_typical_length(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": ["short", *(f"word{place} " * 20 for place in range(9))]}).to_csv("texts.csv", index=False)
    (tmp_path / "mine.py").write_text("def build():\n    return lambda texts: [[len(text), 1.0] for text in texts]\n")
    given = {"data": {"kind": "text", "path": "texts.csv"}, "model": {"kind": "fitted", "factory": "mine.py:build"}}
    assert preflight.check(resolve(given)).answer.costs.methods["leave_one_out"].rows == 20 + 1


def test_a_folder_without_a_tokenizer_is_refused(folders, tmp_path):
    transformers.AutoModelForSequenceClassification.from_pretrained(folders["classifier"]).save_pretrained(tmp_path)
    with pytest.raises(seann.InputError, match="tokenizer"):
        seann.explain(tmp_path, "good")


def test_a_tagger_and_a_zero_shot_pipeline_are_not_taken_for_classifiers(folders, tmp_path):
    tokenizer, sizes = tiny.tokenizer(), {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    tagger = transformers.BertForTokenClassification(transformers.BertConfig(vocab_size=len(tokenizer), **sizes))
    tagger.bert = transformers.BertModel(tagger.config)  # with a pooler, its file has all of a classifier's weights
    tagger.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    for model in (tmp_path, transformers.pipeline("ner", tagger, tokenizer=tokenizer)):
        with pytest.raises(seann.InputError, match="BertForTokenClassification, and no classifier"):
            seann.explain(model, TEXTS)
    judge = transformers.AutoModelForSequenceClassification.from_pretrained(folders["classifier"])
    judge.config.label2id = {"entailment": 1}
    with pytest.raises(seann.InputError, match="zero-shot"):
        seann.explain(transformers.pipeline("zero-shot-classification", judge, tokenizer=tokenizer), TEXTS)


def test_a_pipelines_own_sigmoid_is_followed(folders):
    pipeline = transformers.pipeline("text-classification", folders["classifier"], function_to_apply="sigmoid")
    found, expected = seann.explain(pipeline, TEXTS[0], method="Random")[0], pipeline(TEXTS[0])[0]
    assert (found.target, found.probability) == (expected["label"], pytest.approx(expected["score"], abs=1e-5))


@pytest.mark.parametrize("texts", [pd.Series(["good", None]), ["good", np.nan], ["good", ("a pair", "of texts")]])
def test_what_is_no_text_is_named_by_its_place(texts):
    with pytest.raises(seann.InputError, match=r"sample 1 is .*, where one text"):
        seann.explain(keywords, texts)


@pytest.mark.parametrize(("has_it", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_named_model_keeps_half_precision_only_where_the_cpu_has_it(folders, tmp_path, monkeypatch, has_it, expected):
    transformers.AutoModelForCausalLM.from_pretrained(folders["causal"]).bfloat16().save_pretrained(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(libraries, "has_bfloat16", lambda _: has_it)
    assert libraries.described(tmp_path).model.dtype == expected
