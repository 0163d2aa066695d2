"""Statistics, tables and stored files."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import seann
from seann import store
from seann.report import tables


def scores(**methods):
    table = pd.DataFrame(methods).rename_axis("sample").reset_index()
    return table.melt("sample", var_name="method").assign(metric="m")


RNG = np.random.default_rng(0)
SHARED = RNG.normal(size=200)  # dwarfs the differences, which only a paired test sees
NOISE = RNG.normal(0, 0.01, 200)
METHODS = {"a": SHARED + NOISE - NOISE.mean(), "b": SHARED, "c": SHARED + 0.02 + RNG.normal(0, 0.01, 200), "d": SHARED}


def test_ranks_are_paired_and_show_ties():
    assert seann.summarise(scores(**METHODS), {"m": "lower"})["rank"].tolist() == [1, 1, 4, 1]
    assert seann.summarise(scores(**METHODS), {"m": "higher"})["rank"].tolist() == [2, 2, 1, 2]
    assert seann.summarise(scores(**METHODS))["rank"].isna().all()


def test_the_interval_is_near_the_normal_one_and_undefined_values_are_counted():
    row = seann.summarise(scores(a=np.r_[SHARED, np.nan, np.nan], b=np.nan), {"m": "lower"}).set_index("method")
    reach = 1.96 * stats.sem(SHARED)
    assert row.loc["a", ["ci_low", "ci_high"]].tolist() == pytest.approx(
        SHARED.mean() + np.array([-reach, reach]), abs=0.02
    )
    assert row[["n", "undefined"]].to_numpy().tolist() == [[200, 2], [0, 202]] and pd.isna(row.loc["b", "rank"])


def test_comparisons_are_paired_t_tests_corrected_for_their_number():
    pairs = seann.compare(scores(**METHODS)).set_index(["method", "other"])
    assert pairs.loc[("b", "c"), "p"] == pytest.approx(stats.ttest_rel(METHODS["b"], METHODS["c"]).pvalue)
    assert pairs["p_adjusted"].min() == pytest.approx(pairs["p"].min() * 6 / 2 * sum(1 / k for k in range(1, 7)))


def test_equal_methods_are_rarely_told_apart():
    trials = [
        scores(**dict(zip("abcde", np.random.default_rng(s).normal(size=(5, 30)), strict=True))) for s in range(60)
    ]
    assert np.mean([(seann.compare(trial)["p_adjusted"] < 0.05).any() for trial in trials]) <= 0.05


def test_names_stay_text_in_spreadsheets_and_latex(tmp_path):
    names = ["=1+1", "@x", "'-y", "NA", r"a_b & 5% \input{x}"]
    summary = seann.summarise(scores(**dict.fromkeys(names, SHARED - 9)), {"m": "lower"})
    tables.write_csv(tmp_path / "s.csv", summary)
    lines = (tmp_path / "s.csv").read_text().splitlines()[1:]
    assert [line[:3] for line in lines[:3]] == ["'=1", "'@x", "''-"] and all(",m,-8." in line for line in lines)
    assert tables.read_csv(tmp_path / "s.csv")["method"].tolist() == names
    assert r"a\_b \& 5\% \textbackslash{}input\{x\} & \textbf{" in tables.as_latex(summary)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def arrays():
        yield "a", np.zeros(3)
        raise OSError("No space left on device")

    store.write(tmp_path / "x.npz", {"a": np.ones(3)})
    with pytest.raises(OSError, match="No space"):
        store.write(tmp_path / "x.npz", arrays())
    assert store.Artifact(tmp_path / "x.npz")["a"].all() and len(list(tmp_path.iterdir())) == 1


def test_any_damage_to_a_file_is_named_or_harmless(tmp_path):
    path = tmp_path / "x.npz"
    store.write(path, {"a": np.arange(20)})
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :] for at in range(len(whole))]
    for content in flipped + [whole[:at] for at in range(0, len(whole), 37)]:
        path.write_bytes(content)
        try:
            assert store.Artifact(path)["a"].tolist() == list(range(20))
        except store.Damaged as error:
            assert "x.npz is damaged" in str(error)


def test_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "x.npz", format_version=store.FORMAT + 1)
    with pytest.raises(seann.InputError, match="newer seann"):
        store.Artifact(tmp_path / "x.npz")
