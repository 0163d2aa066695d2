"""Statistics, tables and stored files."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import seann
from seann import store
from seann.report import tables
from seann.report.latex import as_latex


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
    (tmp_path / "s.csv").write_bytes(tables.as_csv(summary))
    lines = (tmp_path / "s.csv").read_text().splitlines()[1:]
    assert [line[:3] for line in lines[:3]] == ["'=1", "'@x", "''-"] and all(",m,-8." in line for line in lines)
    assert tables.read_csv(tmp_path / "s.csv")["method"].tolist() == names
    assert r"a\_b \& 5\% \textbackslash{}input\{x\} & \textbf{" in as_latex(summary)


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


def test_a_method_never_gains_by_failing():
    hard = np.arange(24) < 14
    truth = np.where(hard, 0.6, 0.05) + RNG.normal(0, 0.005, 24)
    methods = {"good": truth, "blank": np.where(hard, np.nan, 0.1), "poor": np.full(24, 0.01)}
    table = scores(**methods).assign(metric="relevance_mass")
    summary = seann.summarise(table).set_index("method")
    assert summary["mean"].tolist() == pytest.approx([truth.mean(), 1 / 24, 0.01])
    assert summary["rank"].tolist() == [1, 2, 3] and summary["undefined"].tolist() == [0, 14, 0]
    assert seann.compare(table).iloc[0]["difference"] == pytest.approx(truth.mean() - 1 / 24)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 2**32), st.sampled_from(["deletion", "insertion", "infidelity", "pointing_game"]))
def test_ranks_follow_the_means_and_a_gap_never_helps(seed, metric):
    rng = np.random.default_rng(seed)
    values = (rng.random((5, 1)) + rng.normal(size=(5, 12)) * rng.choice([0, 0.01, 0.3], (5, 1))).clip(0, 1)
    values[1:][rng.random((4, 12)) < 0.1] = np.nan
    sign = 1 if metric in ("deletion", "infidelity") else -1

    def summary():
        return seann.summarise(scores(**dict(zip("abcde", values, strict=True))).assign(metric=metric))

    before = summary()
    assert before.assign(mean=sign * before["mean"]).sort_values(["mean", "rank"])["rank"].is_monotonic_increasing
    if metric != "infidelity":  # it has no bound, so its worst value is one of the table's
        values[4, rng.integers(12)] = np.nan
        assert sign * summary()["mean"][4] >= sign * before["mean"][4] - 1e-12


def test_a_sample_that_no_method_defines_counts_for_none():
    summary = seann.summarise(scores(a=[1, 3, np.nan], b=[2, 4, np.nan]), {"m": "lower"})
    assert summary["mean"].tolist() == [2, 3] and summary["undefined"].tolist() == [1, 1]


def test_built_in_metrics_are_ranked_under_any_key(cnn, images):
    metrics = {"blurred": {"metric": "deletion", "params": {"fill": "blur"}}, "Sparseness": {}}
    summary = seann.summarise(seann.evaluate(cnn, images, {"a": images, "b": images**9}, metrics=metrics))
    assert summary["better"].tolist() == ["lower", "lower", "higher", "higher"]
    assert summary["rank"].tolist()[2:] == [2, 1]
