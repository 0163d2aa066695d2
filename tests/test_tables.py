"""Tables as people and spreadsheets save them."""

import bz2
import gzip
import lzma
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from seann import InputError
from seann.modalities.table import TableData
from seann.modalities.table import encoding as table
from seann.modalities.table.encoding import _background
from seann.reading.rows import MOST_ROWS
from seann.reading.survey import Survey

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


def prepare(tmp_path, content, name=None, **options):
    """The arrays, and under "read" what the survey says of them."""
    path = tmp_path / (name or ("table.parquet" if isinstance(content, pd.DataFrame) else "table.csv"))
    if isinstance(content, pd.DataFrame):
        content.to_parquet(path)
    elif content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    options, survey = {"target_col": "kind", "task": "classification", **options}, Survey()
    arrays = table.prepare(TableData(kind="table", path=str(path), **options), 0, survey)
    return arrays | {"read": survey.of(arrays)}


def features(tmp_path, content, name="table.csv", **options):
    """The columns as they are read, before they are encoded."""
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    data = TableData(kind="table", path=str(tmp_path / name), target_col="kind", task="classification", **options)
    _, found, (classes, labels) = table._read(data, Survey())
    return found | {"kind": classes[labels]}


def with_column(values, kinds="ab"):
    """A table of `kind`, a column `x` of these values, and a column `y` of whole numbers."""
    count = max(len(values), 2 * len(kinds), 6)
    rows = {
        "kind": np.resize(list(kinds), count),
        "x": np.resize(np.array(values, object), count),
        "y": 7 * np.arange(count) % 5,
    }
    return pd.DataFrame(rows).to_csv(index=False)


def test_one_feature_for_each_source_column_with_statistics_of_the_training_rows(tmp_path):
    arrays = prepare(tmp_path, TEXT)
    assert arrays["names"].tolist() == ["body_mass", "colour", "legs", "seen", "age"]
    assert np.bincount(arrays["columns"]).tolist() == [1, 3, 1, 5, 1] and np.isfinite(arrays["inputs"]).all()
    mass = CLEAN["body_mass"].to_numpy()
    expected = (mass - mass[arrays["train"]].mean()) / mass[arrays["train"]].std()
    np.testing.assert_allclose(arrays["inputs"][:, 0], expected, atol=1e-6)
    np.testing.assert_allclose(arrays["inputs"][arrays["train"]].mean(0), 0, atol=1e-6)


def test_the_background_holds_each_class_by_its_share():
    labels = np.repeat([0, 1, 2], [500, 250, 50])
    for seed in range(10):
        assert np.bincount(labels[_background(np.arange(800), labels, 16, seed)]).tolist() == [10, 5, 1]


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
    "named row numbers": CLEAN.assign(PetId=RNG.permutation(900)[:30], n=range(1, 31)).to_csv(index=False),
    "windows": TEXT.encode("cp1252"),
    "unicode text": CLEAN.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "excel's hint": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "joined files": CLEAN[:9].to_csv(index=False) + CLEAN[9:].to_csv(index=False),
    "footers": TEXT + f"Total,{CLEAN['body_mass'].sum():.1f},,120,,406\nSource: our own counts,,,,,\n",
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
        (UNCLEAR_DATES, {}, "line 2, column 'seen': '01/03/2020' may be 01 March 2020 or 03 January 2020"),
        (UNCLEAR_NUMBERS, {}, "line 2, column 'mass': '1.050' may have a decimal or a thousands mark"),
        (TEXT.replace(",7.0", ",seven"), {}, "line 10, column 'age': 'seven' is not a number"),
        (TEXT + "Total,5\n", {}, "line 32 has 2 fields"),
        (TEXT + "Total,90000,,120,,406\n", {}, "line 32 looks like a summary"),
        (VARIANTS["units"].replace(" g,", " kg,", 1), {}, "line 3, column 'body_mass'.* has another unit"),
        (TEXT.replace("grün", "зелёный").encode("cp1251"), {}, "name its `encoding`"),
        (TEXT.partition("\n")[2], {}, "no column 'kind'.*if line .* is no header, add one"),
        (TEXT.replace("legs", "age"), {}, "'age' twice"),
        (TEXT, {"target_col": "knd"}, "did you mean 'kind'"),
        (TEXT, {"cols_to_delete": ["size"]}, "cols_to_delete: no column 'size'"),
        (TEXT, {"task": "regression"}, "'kind' is not numeric"),
        (TEXT, {"target_col": "body_mass"}, "30 classes in 30 rows"),
        ("", {}, "empty"),
        ("kind,a\n", {}, "no rows"),
        ("kind\n" + "a\n" * (MOST_ROWS + 5), {}, "past the limit"),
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


def assert_as_clean(found, tmp_path):
    for name in ("ids", "inputs", "labels", "classes", "test"):
        np.testing.assert_array_equal(found[name], prepare(tmp_path, TEXT)[name])


@pytest.mark.parametrize(("name", "pack"), [("t.csv.gz", gzip), ("t.CSV.BZ2", bz2), ("t.tsv.xz", lzma)])
def test_a_compressed_table(tmp_path, name, pack):
    assert_as_clean(prepare(tmp_path, pack.compress(TEXT.encode()), name), tmp_path)


def test_a_zipped_table_and_one_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    CLEAN.to_csv(tmp_path / "t.zip", index=False)
    assert_as_clean(prepare(tmp_path, None, "t.zip"), tmp_path)
    monkeypatch.setattr("seann.reading.rows.MOST_BYTES", 50_000)
    with pytest.raises(InputError, match="past the limit"):
        prepare(tmp_path, gzip.compress(TEXT.encode() * 99), "t.csv.gz")


def test_a_workbook_and_the_choice_of_its_sheet(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)

    save(about=pd.DataFrame({"note": ["by us"]}), pets=CLEAN)
    found = prepare(tmp_path, None, "t.xlsx")
    assert_as_clean(found, tmp_path)
    assert found["read"]["notes"] == ["read the sheet 'pets', and not 'about'"]
    save(old=CLEAN[:9], new=CLEAN)
    with pytest.raises(InputError, match="the sheets 'old', 'new' all have the column 'kind'; name one in `sheet`"):
        prepare(tmp_path, None, "t.xlsx")
    assert_as_clean(prepare(tmp_path, None, "t.xlsx", sheet="new"), tmp_path)


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "зелёный"), ("cp932", "緑色の猫"), ("cp1250", "żółty")])
def test_a_named_encoding(tmp_path, encoding, word):
    assert word in set(features(tmp_path, TEXT.replace("grün", word).encode(encoding), encoding=encoding)["colour"])


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("closed_at", [None, 21, 40])
def test_a_stray_quote_never_swallows_rows(tmp_path, column, closed_at):
    rows = [["ab"[row % 2], f"{row % 7}", "red"] for row in range(60)]
    rows[20][column] = f'"{rows[20][column]}'
    if closed_at:
        rows[closed_at][column] += '"'
    with pytest.raises(InputError, match="line 22 opens a quote"):
        prepare(tmp_path, "kind,x,y\n" + "\n".join(map(",".join, rows)))


def test_quotes_and_line_breaks_inside_a_cell_are_text(tmp_path):
    found = features(tmp_path, 'kind,x,y\na,a 5" nail,1\nb,"two, or\nmore, lines, here",2\na,"say ""hi""",2\n')
    assert found["x"].tolist() == ['a 5" nail', "two, or\nmore, lines, here", 'say "hi"']


@pytest.mark.parametrize("way", ["plain", "listed", "parquet"])
def test_north_america_is_a_class(tmp_path, way):
    frame = pd.DataFrame(
        {"kind": ["NA", "EU", "AS"] * 20, "x": RNG.random(60), "home": ["NA", "EU", None, "None"] * 15}
    )
    found = prepare(
        tmp_path,
        frame if way == "parquet" else frame.to_csv(index=False),
        categorical_cols=["kind"] * (way == "listed"),
    )
    assert found["read"]["classes"] == {"AS": 20, "EU": 20, "NA": 20} and np.bincount(found["columns"]).max() == 4


@pytest.mark.parametrize(
    ("kinds", "classes", "left_out"),
    [
        (["None", "Mild", "Severe"], ["Mild", "None", "Severe"], 0),
        (["+", "-"], ["+", "-"], 0),
        (["0", "1", "NA"], ["0", "1"], 2),
        (["yes", "no", "?", ""], ["no", "yes"], 4),
        (["1", "1.0", "2.0"], ["1", "2"], 0),
        (["Yes", "Yes", "YES", "No", "No", "no."], ["No", "Yes"], 0),
        (["10³", "103", "10²"], ["103", "10²", "10³"], 0),
        (["$100", "€100"], ["$100", "€100"], 0),
        (["250.0", "250.01"], ["250.0", "250.01"], 0),
    ],
)
def test_classes_and_the_count_of_rows_without_one(tmp_path, kinds, classes, left_out):
    read = prepare(tmp_path, with_column([1, 2, 3, 4, 5], kinds))["read"]
    assert list(read["classes"]) == classes and read["left_out"] == ({"no target": left_out} if left_out else {})


@pytest.mark.parametrize(
    "kinds",
    [["250.0", "250.00"], ["a", "A"], ["01234", "1234"], ["Aa", "AA", "aa"], ["AaBb", "aabb"], ["cat", "dog", "NA"]],
)
def test_classes_that_may_be_one_or_missing_are_named_and_can_be_kept(tmp_path, kinds):
    with pytest.raises(InputError, match=f"{kinds[-1]!r}.*`categorical_cols`"):
        prepare(tmp_path, with_column(range(9), kinds))
    assert set(prepare(tmp_path, with_column(range(9), kinds), categorical_cols=["kind"])["classes"]) == set(kinds)


def test_what_is_merged_or_left_out_is_told(tmp_path):
    frame = CLEAN.assign(id=range(100, 130), blank=None, kind=["cat", "dog"] * 14 + ["CAT", "NA"])
    read = prepare(tmp_path, frame.to_csv(index=False), missing=["NA"], cols_to_delete=["legs"])["read"]
    assert (read["samples"], read["left_out"], read["classes"]) == (29, {"no target": 1}, {"cat": 15, "dog": 14})
    assert read["columns"] == {"age": "number", "body_mass": "number", "colour": "category", "seen": "date"}
    assert set(read["columns_left_out"]) == {"id", "blank", "legs"} and read["missing"]["age"] == 1
    assert read["notes"] == ["column 'kind': merged 'CAT' into 'cat'"]
    assert "id" in prepare(tmp_path, frame[:28].to_csv(index=False), numeric_cols=["id"])["names"]


def test_years_in_a_row_are_a_feature(tmp_path):
    assert "x" in prepare(tmp_path, with_column(range(1990, 2020)))["names"]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["USD 12.50", "USD 1,300.00"], [12.5, 1300]),
        (["70kg", "81.5kg", "66 kg"], [70, 81.5, 66]),
        (["(12.50)", "3.00", "4.25-"], [-12.5, 3, -4.25]),
        (["-$12.50", "$-1", "($2)", "$3", "4"], [-12.5, -1, -2, 3, 4]),
        (["12,50 €", "1\xa0300,00 €", "−2,5 €"], [12.5, 1300, -2.5]),
        (["₹1,23,456.50", "₹9"], [123456.5, 9]),
        (["R$ 5.5", "R$ 7"], [5.5, 7]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["1 year", "2 years"], [1, 2]),
        (["21.5°C", "-3°C"], [21.5, -3]),
        (["80 m²", "95 m²"], [80, 95]),
        (["5 mg/dL", "7.5 mg/dL"], [5, 7.5]),
        (["1e3", "１２"], [1000, 12]),
        (["None", "None", "None", "4", "unknown", "2.5"], [np.nan, np.nan, np.nan, 4, np.nan, 2.5]),
        (["0:01:30", "1 days 00:00:01", "2:05"], [90, 86401, 7500]),
    ],
)
def test_numbers_in_any_dress(tmp_path, written, values):
    np.testing.assert_array_equal(features(tmp_path, with_column(written))["x"][: len(values)], values)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["$100", "€100"], "another unit"),
        (["5k", "500"], "another unit"),
        (["50%", "0.5"], "another unit"),
        (["5 mW", "5 MW"], "another unit"),
        (["01234", "1234"], "also there without its zeros"),
        (["103", "10³", "104"], "'10³' is not a number"),
        (["1", "2", "<5"], "'<5' is not a number"),
        (["pending"] * 30 + [f"{value}.5" for value in range(12)], "'pending' is not a number"),
        ([f"{feet}'{inches}\"" for feet in (4, 5, 6) for inches in range(12)], "looks like a number"),
        (["Jan-24", "Feb-24"], "set `date_format`"),
        (["24/01/31", "24/02/15"], "set `date_format`"),
        (["01/31/55", "02/13/80"], "set `last_year`"),
        (["2024-01-31", "2024-02-30", "2024-03-01"], "'2024-02-30' is not a whole date"),
        (["2024-01-31", "soon", "2024-03-01"], "'soon' is not a whole date"),
        (["3 février 2024", "9 août 2024"], "is not a whole date"),
    ],
)
def test_a_column_of_mostly_numbers_or_dates_is_never_categories_unasked(tmp_path, written, message):
    with pytest.raises(InputError, match=message):
        features(tmp_path, with_column(written))
    assert set(features(tmp_path, with_column(written), categorical_cols=["x"])["x"]) == set(written)


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        (["2024-01-31", "unknown"], {}, ["2024-01-31", None]),
        (["2024-01-31", "soon"], {"missing": ["soon"]}, ["2024-01-31", None]),
        (["Jan-24", "Feb-25"], {"date_format": "%b-%y"}, ["2024-01-01", "2025-02-01"]),
        (["24/01/31"], {"date_format": "%y/%m/%d"}, ["2024-01-31"]),
        (["01/31/55", "02/13/05"], {"last_year": 2020}, ["1955-01-31", "2005-02-13"]),
        (["01/31/55"], {"last_year": 2020, "date_format": "%m/%d/%y"}, ["1955-01-31"]),
        (["1/31/2024 3:05 PM", "2/1/2024 12:00 AM"], {}, ["2024-01-31 15:05", "2024-02-01"]),
        (["01.02.2024", "2024-03-04"], {}, ["2024-02-01", "2024-03-04"]),
        (["2024-01-31T23:00:00-02:00", "2024-01-31 08:00"], {}, ["2024-02-01 01:00", "2024-01-31 08:00"]),
        (["Wednesday, January 31st, 2024", "5-Sept-23", "March 2020"], {}, ["2024-01-31", "2023-09-05", "2020-03-01"]),
        (["2024年1月31日", "2024/2/3", "2024-05"], {}, ["2024-01-31", "2024-02-03", "2024-05-01"]),
        (["20240131"], {"datetime_cols": ["x"]}, ["2024-01-31"]),
    ],
)
def test_dates_in_any_dress(tmp_path, written, options, expected):
    found = features(tmp_path, with_column(written), **options)["x"][: len(expected)]
    assert found.tolist() == pd.to_datetime(expected, format="mixed", utc=True).tolist()


@pytest.mark.parametrize(
    "written", [["1st", "2nd", "3rd"], ["A1", "B2"], ["18-25", "26-35"], ["May", "June"], ["a", "A"]]
)
def test_words_with_digits_stay_categories(tmp_path, written):
    assert set(features(tmp_path, with_column(written))["x"]) == set(written)


def test_parquets_own_types(tmp_path):
    days = pd.date_range("2020-01-01", periods=30)
    frame = pd.DataFrame(
        {"kind": [1.0, 2.0] * 15, "wait": pd.to_timedelta(np.arange(30) ** 2, "min"), "day": days.date}
    )
    frame = frame.assign(
        price=[Decimal(value) / 4 for value in range(30)],
        code=pd.Categorical(["7", "8", "9"] * 10),
        zone=RNG.random(30),
    )
    found = prepare(tmp_path, frame.set_index("zone"))
    assert found["read"]["columns"] == {
        "code": "category",
        "day": "date",
        **dict.fromkeys(["price", "wait", "zone"], "number"),
    }
    assert (
        found["classes"].tolist() == ["1", "2"]
        and np.corrcoef(
            found["inputs"][:, found["columns"] == found["names"].tolist().index("wait")][:, 0], np.arange(30) ** 2
        )[0, 1]
        > 0.9999
    )
    assert "__index_level_0__" not in prepare(tmp_path, frame.iloc[[3, 1, *range(8, 30)]])["names"]


@pytest.mark.parametrize("last", ["a,average,3,9.5", "a,average,,9.5", "a,total,3,9.5"])
def test_a_last_row_with_the_only_such_rating_is_a_row(tmp_path, last):
    rows = [f"{'ab'[row % 2]},good,{1 + row % 5},{row}.5" for row in range(20)]
    assert prepare(tmp_path, "\n".join(["kind,rating,stars,size", *rows, last]))["read"]["samples"] == 21


def test_the_encoding_equals_scikit_learns(tmp_path):
    from sklearn.preprocessing import OneHotEncoder

    values = [f"w{'x' * int(size)}" for size in RNG.geometric(0.06, 600)]
    found = prepare(tmp_path, with_column(values))
    codes, train = pd.factorize(pd.Series(values))[0][:, None], found["train"]
    hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=32, sparse_output=False).fit(codes[train])
    np.testing.assert_allclose(
        found["inputs"][:, :32], hot.transform(codes) - hot.transform(codes[train]).mean(0), atol=1e-6
    )
    assert found["read"]["notes"] == ["column 'x': all but its 31 commonest categories count as one"]
