"""Tables as people and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

from seann import InputError
from seann.config import TableData
from seann.data import sheets, table

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame({
    "kind": ["cat", "dog"] * 15,
    "body_mass": RNG.normal(3000, 900, 30).round(1),
    "colour": RNG.choice(["red", "grün", None], 30),
    "legs": 4,
    "seen": pd.date_range("2020-01-20", periods=30, freq="5D"),
    "age": [np.nan, *range(29)],
})  # fmt: skip
TEXT = CLEAN.to_csv(index=False)


def prepare(tmp_path, content, **options):
    path = tmp_path / ("table.parquet" if isinstance(content, pd.DataFrame) else "table.csv")
    if isinstance(content, pd.DataFrame):
        content.to_parquet(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    options = {"target_col": "kind", "task": "classification", **options}
    return table.prepare(TableData(kind="table", path=str(path), **options), 0)


def test_one_feature_for_each_source_column_with_statistics_of_the_training_rows(tmp_path):
    arrays = prepare(tmp_path, TEXT)
    assert arrays["names"].tolist() == ["age", "body_mass", "colour", "legs", "seen"]
    assert np.bincount(arrays["columns"]).tolist() == [1, 1, 3, 1, 5] and np.isfinite(arrays["inputs"]).all()
    mass = CLEAN["body_mass"].to_numpy()
    expected = (mass - mass[arrays["train"]].mean()) / mass[arrays["train"]].std()
    np.testing.assert_allclose(arrays["inputs"][:, 1], expected, atol=1e-6)
    np.testing.assert_allclose(arrays["inputs"][arrays["train"]].mean(0), 0, atol=1e-6)


VARIANTS = {
    "parquet": CLEAN,
    "european": "\ufeff"
    + CLEAN.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n", date_format="%d.%m.%Y"),
    "tabs": CLEAN.to_csv(index=False, sep="\t", na_rep="N/A"),
    "american dates": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "british dates": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "worded dates": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "serial dates": CLEAN.assign(seen=(CLEAN["seen"] - pd.Timestamp("1899-12-30")).dt.days).to_csv(index=False),
    "title and gaps": "Kind, by mass\n\n" + TEXT.replace("\ndog", "\n,,,,,\ndog") + "\n\n",
    "header case": TEXT.replace("kind,body_mass", "KIND , Body Mass"),
    "value case": TEXT.replace("\ncat", "\nCat.", 1).replace("grün", "gru\u0308n", 1),
    "thousands": CLEAN.assign(body_mass=CLEAN["body_mass"].map("{:,}".format)).to_csv(index=False),
    "units": CLEAN.assign(body_mass=CLEAN["body_mass"].map("{} g".format)).to_csv(index=False),
    "row numbers": CLEAN.to_csv(),
    "reversed": CLEAN.iloc[:, ::-1].to_csv(index=False),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_inputs(tmp_path, variant):
    expected, found = (prepare(tmp_path, content, datetime_cols=["seen"]) for content in (TEXT, VARIANTS[variant]))
    for name in ("ids", "inputs", "labels", "classes", "test"):
        np.testing.assert_array_equal(found[name], expected[name])


def test_dates_in_words_are_found_without_being_listed(tmp_path):
    np.testing.assert_array_equal(
        prepare(tmp_path, VARIANTS["worded dates"])["inputs"], prepare(tmp_path, TEXT)["inputs"]
    )


UNCLEAR_DATES = "kind,seen\n" + "".join(f"{'ab'[day % 2]},{day:02}/03/2020\n" for day in range(1, 11))
UNCLEAR_NUMBERS = "kind;mass\n" + "".join(f"{'ab'[row % 2]};1.{row}50\n" for row in range(10))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (UNCLEAR_DATES, {}, "line 2, column 'seen': '01/03/2020' may have the day or the month first"),
        (UNCLEAR_NUMBERS, {}, "line 2, column 'mass': '1.050' may have a decimal or a thousands mark"),
        (TEXT.replace(",7.0", ",seven"), {}, "line 10, column 'age': 'seven' is not a number"),
        (TEXT + "Total,5\n", {}, "line 32 has 2 fields"),
        (TEXT + "Total,90000,,120,,406\n", {}, "line 32 looks like a summary"),
        (VARIANTS["units"].replace(" g,", " kg,", 1), {}, "line 2, column 'body_mass'.* is not a number"),
        (TEXT.encode("latin-1"), {}, "not UTF-8"),
        (TEXT.replace("legs", "age"), {}, "'age' twice"),
        (TEXT, {"target_col": "knd"}, "did you mean 'kind'"),
        (TEXT, {"cols_to_delete": ["size"]}, "cols_to_delete: no column 'size'"),
        (TEXT, {"task": "regression"}, "'kind' is not numeric"),
        (TEXT, {"target_col": "body_mass"}, "30 classes in 30 rows"),
        ("", {}, "empty"),
        ("kind,a\n", {}, "no rows"),
        ("kind\n" + "a\n" * (sheets.MAX_ROWS + 5), {}, "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 80 else "",
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, content, options, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        prepare(tmp_path, content, **options)


def test_an_option_settles_what_is_ambiguous(tmp_path):
    parts = prepare(tmp_path, UNCLEAR_DATES, date_format="%d/%m/%Y")["inputs"]
    assert parts[:, 1].std() == 0 < parts[:, 2].std()  # the month is constant, and the day isn't
    options = {"target_col": "mass", "task": "regression"}
    assert [prepare(tmp_path, UNCLEAR_NUMBERS, decimal=mark, **options)["labels"][0] for mark in ".,"] == [1.05, 1050]


def test_copies_of_a_row_stay_on_one_side(tmp_path):
    test = prepare(tmp_path, pd.concat([CLEAN, CLEAN]).to_csv(index=False))["test"]
    assert test.any() and (test[:30] == test[30:]).all()
