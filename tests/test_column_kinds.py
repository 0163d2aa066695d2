"""A file's guessed types against those that a fitted model was trained on."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from workflow import resolve

import seann
from seann.pipeline import preflight

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"the kids": RNG.choice(["0", "1", "2", "3+"], 200), "doors": RNG.choice([2, 4, 5], 200)})
ROWS["region"] = RNG.choice(["NA", "EU"], 200)
ROWS["x"] = RNG.normal(size=200).round(3)
Y = 5 * (ROWS["the kids"] == "1") + 3 * (ROWS["doors"] == 4) + 2 * (ROWS["region"] == "NA") + ROWS["x"]
CATEGORICAL = ROWS.astype({"the kids": "category", "doors": "category", "region": "category"})
LIKE_NUMBERS = ROWS.index[ROWS["the kids"] != "3+"][:20]


def encoding(*first_steps, columns=("the kids", "doors", "region")):
    steps = make_pipeline(*first_steps, OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(make_column_transformer((steps, list(columns)), ("passthrough", ["x"])), Ridge())


MODELS = {
    "encoder": lambda: (encoding(), ROWS),
    "imputer": lambda: (encoding(SimpleImputer(strategy="most_frequent")), ROWS),
    "search": lambda: (GridSearchCV(encoding(), {"ridge__alpha": [1]}, cv=2), ROWS),
    "histograms": lambda: (HistGradientBoostingRegressor(max_iter=10), CATEGORICAL),
    "lightgbm": lambda: (lightgbm.LGBMRegressor(n_estimators=10, verbose=-1), CATEGORICAL),
    "xgboost": lambda: (xgboost.XGBRegressor(n_estimators=10, enable_categorical=True), CATEGORICAL),
}


def predictions(model, rows, folder):
    rows.to_csv(folder / "rows.csv", index=False)
    return [own.outcome for own in seann.explain(model, folder / "rows.csv", method="Random")]


def with_slip(column):
    rows = ROWS[:20].astype(object)
    rows.loc[15, column] = "4x"
    return rows


@pytest.mark.parametrize("kind", MODELS)
def test_a_file_gets_the_trainings_types_or_is_refused_with_its_line(kind, tmp_path):
    model, rows = MODELS[kind]()
    expected = model.fit(rows, Y).predict(rows)[LIKE_NUMBERS]
    np.testing.assert_allclose(predictions(model, ROWS.loc[LIKE_NUMBERS], tmp_path), expected, atol=1e-5)
    for column in ("doors", "x"):
        with pytest.raises(seann.InputError, match=f"rows.csv: line 17, column '{column}': '4x' is no number"):
            predictions(model, with_slip(column), tmp_path)


@pytest.mark.parametrize("kind", ["encoder", "lightgbm"])
def test_another_spelling_of_a_category_is_refused_and_a_new_category_passes(kind, tmp_path):
    model, rows = MODELS[kind]()
    model.fit(rows, Y)
    for known, written in (("EU", "eu"), ("EU", "EU."), ("1", "1.0")):
        with pytest.raises(seann.InputError, match=f"holds '{written}', and the model knows only '{known}'"):
            predictions(model, ROWS[:20].replace(known, written), tmp_path)
    assert np.isfinite(predictions(model, ROWS[:20].replace("EU", "Asia"), tmp_path)).all()


def test_words_among_numbers_pass_where_the_model_drops_or_converts_the_column(tmp_path):
    for model in (encoding(columns=["the kids"]), encoding(FunctionTransformer(lambda rows: rows.astype(str)))):
        expected = model.fit(ROWS, Y).predict(with_slip("doors"))
        np.testing.assert_allclose(predictions(model, with_slip("doors"), tmp_path), expected, atol=1e-5)


@pytest.mark.parametrize("kind", MODELS)
def test_na_is_missing_where_the_model_doesnt_know_it(kind, tmp_path):
    model, rows = MODELS[kind]()
    rows = rows.assign(region=rows["region"].mask(ROWS["region"] == "NA"))
    rows = rows.astype({"region": object}).astype({"region": "category" if rows["doors"].dtype == "category" else str})
    missing = ROWS.index[ROWS["region"] == "NA"][:20]
    expected = model.fit(rows, Y).predict(rows)[missing]
    np.testing.assert_allclose(predictions(model, ROWS.loc[missing], tmp_path), expected, atol=1e-5)


def test_xgboost_that_knows_its_categories_only_by_their_codes_keeps_those():
    codes = ROWS[["doors", "x"]]
    model = xgboost.XGBRegressor(n_estimators=10, enable_categorical=True, feature_types=["c", "q"])
    model.fit(codes.to_numpy(), Y).get_booster().feature_names = list(codes)
    found = seann.explain(model, codes[:5], background=codes[:20], method="Random")
    np.testing.assert_allclose([own.outcome for own in found], model.predict(codes[:5]), atol=1e-5)
    texts = codes.astype({"doors": str})
    with pytest.raises(seann.InputError, match="doesn't store the names of its categories"):
        seann.explain(model, texts[:5], background=texts[:20])


def test_a_config_is_asked_for_the_trainings_types(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skops.io.dump(encoding().fit(ROWS, Y), "model.skops")
    data = {"kind": "table", "path": "rows.csv", "target_col": "y", "task": "regression"}

    def check(**more):
        return preflight.check(resolve({"data": data | more, "model": {"kind": "fitted", "path": "model.skops"}}))

    rows = ROWS.loc[LIKE_NUMBERS].assign(y=Y)
    both = ["the kids", "region"]
    for written, texts, message in (
        (rows, [], "knows 'NA' as a category; list 'region' in `data.categorical_cols`"),
        (rows, ["region"], "text in the column 'the kids'; list that in `data.categorical_cols`"),
        (rows.replace("EU", "None"), both, "no category 'None' in the column 'region'; list that in `data.missing`"),
        (with_slip("doors").assign(y=Y), both, "numbers in the column 'doors'; list that in `data.numeric_cols`"),
        (with_slip("x").assign(y=Y), both, "line 17, column 'x': '4x' is no number"),
    ):
        written.to_csv("rows.csv", index=False)
        with pytest.raises(seann.InputError, match=message):
            check(categorical_cols=texts)
    rows.to_csv("rows.csv", index=False)
    checked = check(categorical_cols=both)
    given = checked.features.decode(torch.from_numpy(checked.data.arrays["inputs"]))
    assert given.to_numpy().tolist() == ROWS.loc[LIKE_NUMBERS].to_numpy().tolist()
