"""A table in any dialect and encoding reads back equal or is refused: never different."""

import csv
import gzip
import io
from datetime import date

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_tables import features

from seann import InputError

WORDS = [
    "red",
    "grün",
    "São Paulo",
    "a, b",
    "x;y",
    'the "one"',
    "two\nlines",
    "it's",
    "EU",
    "€ zone",
    "a|b",
    "tab\there",
]
WORDS += ["зелёный", "緑色の猫"]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%m/%d/%y",
    "%d/%m/%y",
    "%y/%m/%d",
    "%d %b %Y",
    "%B %d, %Y",
]
ROW = st.tuples(
    st.sampled_from(WORDS),
    st.none() | st.integers(-(10**9), 10**9),
    st.none() | st.dates(date(1969, 1, 1), date(2035, 12, 31)),
)
STYLE = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932"]),
        "marks": st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\xa0"), (".", "'")]),
        "places": st.integers(0, 4),
        "dress": st.sampled_from(["{}", "${}", "{} kg", "{}%", "USD {}", "{} €"]),
        "brackets": st.booleans(),
        "missing": st.sampled_from(["", "NA", "N/A", "None", "-", "null"]),
        "dates": st.sampled_from(DATE_FORMATS),
        "title": st.sampled_from(["", "Our pets, by kind", "sep=?"]),
        "order": st.permutations(range(4)),
        "packed": st.booleans(),
    }
)


def number(units, style):
    text = f"{abs(units) / 10 ** style['places']:,.{style['places']}f}".translate(
        str.maketrans(dict(zip(".,", style["marks"], strict=True)))
    )
    text = style["dress"].format(text)
    return text if units >= 0 else f"({text})" if style["brackets"] else f"-{text}"


def written(rows, style):
    buffer = io.StringIO(newline="")
    writer = csv.writer(buffer, **{key: style[key] for key in ("delimiter", "lineterminator", "quoting")})
    if style["title"]:
        writer.writerow([style["title"].replace("?", style["delimiter"])])
    table = [("kind", "word", "amount", "day")]
    for index, (word, units, day) in enumerate(rows):
        amount = style["missing"] if units is None else number(units, style)
        table.append(("ab"[index % 2], word, amount, style["missing"] if day is None else day.strftime(style["dates"])))
    writer.writerows([row[place] for place in style["order"]] for row in table)
    return buffer.getvalue()


def test_a_table_reads_back_equal_or_is_refused(tmp_path):
    outcomes = []

    @settings(max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(ROW, min_size=4, max_size=12), STYLE)
    def check(rows, style):
        rows = [("red", 1234, date(2020, 3, 4)), *rows]
        # What the encoding lacks, its users don't write.
        rows = [
            (word if word.encode(style["encoding"], "replace").decode(style["encoding"]) == word else "red", *rest)
            for word, *rest in rows
        ]
        text = written(rows, style)
        content = text.encode(style["encoding"], "ignore")
        # Without a word in its own script, nothing in a file shows a code page other than the Western one.
        foreign = style["encoding"] in ("cp1251", "cp932") and not {"зелёный", "緑色の猫"} & {row[0] for row in rows}
        options = {"encoding": style["encoding"]} if foreign else {}
        name = "t.csv.gz" if style["packed"] else "t.csv"
        try:
            found = features(tmp_path, gzip.compress(content) if style["packed"] else content, name, **options)
        except InputError as error:
            assert error.__cause__ is None
            outcomes.append(False)
            return
        words, amounts, days = zip(*rows, strict=True)
        assert found["kind"].tolist() == ["ab"[index % 2] for index in range(len(rows))]
        assert found["word"].tolist() == list(words)
        np.testing.assert_allclose(found["amount"], np.array(amounts, float) / 10 ** style["places"], rtol=1e-12)
        assert found["day"].tolist() == pd.to_datetime(list(days), utc=True).tolist()
        outcomes.append(True)

    check()
    assert np.mean(outcomes) > 0.5
