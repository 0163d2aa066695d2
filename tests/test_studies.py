"""Seeds and experiments in one run, and their statistics."""

import hashlib
import itertools
import json
import re
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from workflow import RESULTS, ROOT, Project, command, picture

import seann
from seann.config.claims import Claim
from seann.modalities.image.archives import ARCHIVES
from seann.pipeline import study
from seann.pipeline.steps import data as data_step
from seann.pipeline.steps.settings import DataSettings
from seann.plugins.scales import SCALES
from seann.report import replicates, tables, verdicts

PENGUINS = {"kind": "table", "path": "resources/penguins.csv", "target_col": "species", "task": "classification"}
TREE = {"kind": "sklearn", "name": "sklearn.tree.DecisionTreeClassifier"}
STUDY = {
    "name": "t",
    "seeds": [0, 1],
    "samples": 8,
    "data": PENGUINS,
    "explainers": {"ablation": {"class": "FeatureAblation"}, "random": {"class": "Random"}},
    "ensembles": {},
    "metrics": ["deletion", "insertion"],
    "claims": {"<it> works": {"method": "ablation", "is": "no_worse", "than": ["random"], "metrics": ["deletion"]}},
    "experiments": {"net_1": {"model": {"kind": "mlp", "epochs": 5}}, "tree": {"model": TREE, "seeds": [1]}},
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("study")).configure(**STUDY)
    project.output = project.run()
    return project


def test_a_study_has_one_table_one_summary_and_one_page(done):
    scores, summary = (tables.read_csv(done.results / f"{name}.csv") for name in ("scores", "summary"))
    assert list(scores) == ["experiment", "seed", "sample", "method", "metric", "value"]
    assert scores.groupby(["experiment", "seed"]).size().to_dict() == dict.fromkeys(
        [("net_1", 0), ("net_1", 1), ("tree", 1)], 8 * 2 * 2
    )
    columns = ["mean", "ci_low", "ci_high", "n", "seeds", "mean_rank", "friedman_p"]
    np.testing.assert_allclose(*(own[columns][:4].astype(float) for own in (seann.summarise(scores), summary)))
    assert r"\emph{net\_1}" in (done.results / "summary.tex").read_text()
    assert "Mean rank" in done.output and "Claim: <it> works" in done.output
    assert set(tables.read_csv(done.results / "claims.csv")["verdict"]) <= {"held", "not refuted"}
    page = (done.results / "report.html").read_text()
    assert page.count('type="application/json"') == 2 and "<it>" not in page and "&lt;it&gt; works" in page
    assert (done.results / "figures/tree/curves.pdf").is_file() and len(list(done.results.glob("data/*"))) == 2
    assert len(seann.load_maps(done.results, "ablation", experiment="net_1", seed=1)) == 8
    with pytest.raises(seann.InputError, match="choose one run"):
        seann.load_maps(done.results, "ablation", experiment="net_1")


def test_a_run_of_a_study_scores_as_it_does_alone(done, tmp_path):
    alone = {key: value for key, value in STUDY.items() if key not in ("seeds", "experiments")}
    project = Project(tmp_path).configure(**alone | STUDY["experiments"]["net_1"], seed=1)
    project.run("metrics")
    own = done.scores().query("experiment == 'net_1' and seed == 1").drop(columns=["experiment", "seed"])
    assert own.reset_index(drop=True).equals(project.scores())


def test_check_covers_every_experiment(done, monkeypatch, capsys):
    monkeypatch.chdir(done.folder)
    command("check", "--json")
    shown = json.loads(capsys.readouterr().out)
    assert {name: own["explained"] for name, own in shown["experiments"].items()} == {"net_1": 16, "tree": 8}


def rules_in(jobs):
    return Counter(job.split()[0] for job in jobs if job not in RESULTS)


def test_a_new_seed_experiment_or_method_runs_only_its_own_jobs(done, tmp_path):
    project = done.copy(tmp_path / "copy")
    one_run = {"prepare_classifier": 1, "cut_shard": 1, "compute_heatmaps": 2, "score_shard": 1}
    assert rules_in(project.configure(seeds=[0, 1, 2]).jobs()) == one_run | {"prepare_data": 1}
    more = {"deep": {"model": TREE | {"params": {"max_depth": 2}}, "seed": 0}}
    more["sparse"] = STUDY["experiments"]["tree"] | {"metrics": ["deletion", "sparseness"]}  # shares all but a score
    project.configure(seeds=[0, 1], experiments=STUDY["experiments"] | more)
    assert rules_in(project.jobs()) == one_run | {"score_shard": 2}
    project.configure(experiments=STUDY["experiments"], ensembles={"mean": {"class": "Mean", "of": ["ablation"]}})
    assert rules_in(project.jobs()) == {"combine_heatmaps": 3, "score_shard": 3}
    assert rules_in(project.configure(ensembles={}).jobs("--config", "only=tree")) == {}


def test_seeds_share_the_data_and_the_model_where_neither_depends_on_them(project):
    assert {"prepare_data", "prepare_classifier"}.isdisjoint(project.configure(seeds=[0, 1]).jobs())


@pytest.mark.slow
def test_the_paper_says_what_it_lacks_and_plans_its_downloads(tmp_path):
    shutil.copy(ROOT / "configs/paper.yaml", tmp_path / "config.yaml")
    refusal = Project(tmp_path).run(succeeds=False)
    assert re.search("experiments.brain_mri: .*data/brain_mri.*Kaggle.*--config skip=brain_mri", refusal)
    assert not (tmp_path / "results").exists()
    jobs = rules_in(Project(tmp_path).jobs("--config", "only=fashion_mnist,cub", "samples=2"))
    assert (jobs["download_data"], jobs["prepare_data"], jobs["prepare_classifier"]) == (2, 2, 4)


def test_an_archive_is_checked_and_unpacked(tmp_path, monkeypatch):
    root = tmp_path / "packed/tiny-imagenet-200"
    for seed, path in enumerate([root / "train/n1/images/a.JPEG", root / "val/images/b.JPEG"]):
        path.parent.mkdir(parents=True)
        picture(seed).save(path)
    texts = {"wnids": "n1", "train/n1/n1_boxes": "a.JPEG 0 0 5 5", "val/val_annotations": "b.JPEG n1 0 0 5 5"}
    for name, text in texts.items():
        (root / f"{name}.txt").write_text(text)
    packed = tmp_path / shutil.make_archive(tmp_path / "tiny", "zip", tmp_path / "packed")
    local = ARCHIVES["tiny_imagenet"]._replace(url=packed.as_uri())
    settings = DataSettings(data={"kind": "tiny_imagenet", "download": True}, seed=0, test_share=0.2)
    monkeypatch.setitem(ARCHIVES, "tiny_imagenet", local)
    with pytest.raises(seann.InputError, match="checksum"):
        data_step.download(str(tmp_path / "out/set"), settings)
    assert not any((tmp_path / "out").iterdir())
    monkeypatch.setitem(ARCHIVES, "tiny_imagenet", local._replace(md5=hashlib.md5(packed.read_bytes()).hexdigest()))
    data_step.download(str(tmp_path / "out/set"), settings)
    settings.data.path = str(tmp_path / "out/set")
    assert data_step.arrays(settings)["ids"].tolist() == ["train/n1/images/a.JPEG", "val/images/b.JPEG"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": 3}, "seeds: .*list"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": list(range(101))}, "seeds: .*100"),
        ({"experiments": {}}, "experiments: "),
        ({"experiments": {"../up": {}}}, "experiments.../up"),
        ({"experiments": {"a": {}, "A": {}}}, "letter case"),
        ({"experiments": {"a": {"modle": {}}}}, "experiments.a: .*did you mean 'model'"),
        ({"experiments": {"a": {"name": "b"}}}, "experiments.a: `name`"),
        ({"experiments": {"a": {"from": "absent.yaml"}}}, "experiments.a: absent.yaml"),
        ({"skip": "tre"}, "did you mean 'tree'"),
        ({"skip": ["tree", "net_1"]}, "no experiment is left"),
        ({"metrics": ["insertion"]}, "claims.<it> works: there is no metric 'deletion'"),
        ({"explainers": {"ablation": {"class": "Random"}}}, "claims.<it> works: there is no method 'random'"),
    ],
)
def test_a_bad_study_is_refused_by_its_key(changes, message):
    with pytest.raises(seann.InputError, match=message):
        study.resolve(STUDY | changes)


def test_the_command_line_goes_before_an_experiment_and_that_before_its_file(tmp_path):
    (tmp_path / "a.yaml").write_text(
        yaml.safe_dump({"name": "a", "seed": 7, "samples": 3, "select": "wrong", "grid": 2})
    )
    given = {
        "seeds": [4, 5],
        "samples": 1,
        "grid": 9,
        "experiments": {1: {"from": tmp_path / "a.yaml", "select": "all"}},
    }
    ((name, config, seeds, _),) = study.resolve(given, [], ["samples=1"]).experiments
    assert (name, seeds, config.samples, config.select, config.grid) == ("1", [4, 5], 1, "all", 2)


def scores_of(values, **columns):
    """`values` are (samples, methods)."""
    table = pd.DataFrame(values).rename_axis(index="sample", columns="method").stack().rename("value").reset_index()
    return table.assign(method=table["method"].map("m{}".format), metric="deletion", **columns)


def test_a_repeated_seed_adds_no_certainty():
    values = np.random.default_rng(0).normal(0, 1, (30, 2)) + np.array([0, 0.3])
    once = seann.compare(scores_of(values))
    tenfold = seann.compare(pd.concat(scores_of(values, seed=seed) for seed in range(10)))
    pd.testing.assert_frame_equal(once, tenfold)
    assert once["p"].item() == pytest.approx(stats.ttest_rel(*values.T).pvalue)


def test_where_seeds_differ_they_are_the_replicates():
    rng = np.random.default_rng(0)
    runs = [rng.normal(0, 0.01, (500, 2)) + np.array([0, gap]) for gap in (0.5, 0.1, -0.1)]
    parts = [scores_of(values, seed=seed) for seed, values in enumerate(runs)]
    scores = pd.concat(part.assign(sample=part["sample"] + 1000 * part["seed"]) for part in parts)
    means = np.mean(runs, 1)
    assert seann.compare(scores)["p"].item() == pytest.approx(stats.ttest_rel(*means.T).pvalue, rel=1e-3)
    summary = seann.summarise(scores).iloc[1]
    interval = stats.ttest_1samp(means[:, 1], 0).confidence_interval()
    assert (summary["ci_low"], summary["ci_high"]) == pytest.approx(interval, rel=1e-3)
    assert (summary["n"], summary["seeds"], summary["rank"]) == (500, 3, 1)


@pytest.mark.parametrize(("of_seeds", "of_samples"), [(0, 0), (0, 2), (0.2, 2), (1, 0), (2, 2)])
def test_chance_seldom_looks_significant_when_seeds_share_samples(of_seeds, of_samples):
    rng, index = np.random.default_rng(0), pd.MultiIndex.from_product([range(3), range(40)], names=["seed", "sample"])
    draws = (
        rng.normal(0, of_seeds, (200, 3, 1)) + rng.normal(0, of_samples, (200, 1, 40)) + rng.normal(size=(200, 3, 40))
    )
    assert np.mean([replicates.estimate(pd.Series(draw.ravel(), index)).p < 0.05 for draw in draws]) <= 0.1


def test_mean_ranks_and_their_tests():
    means = np.array([[1, 2, 3], [1, 3, 2], [1, 2, 3], [2, 1, 3]])
    scores = pd.concat(scores_of([row, row + 1], experiment=f"e{place}") for place, row in enumerate(means))
    summary = seann.summarise(scores)
    assert summary["mean_rank"].tolist() == means.mean(0).tolist() * 4
    orders = np.array(list(itertools.product(itertools.permutations([1, 2, 3]), repeat=4)))
    exact = np.mean((orders.sum(1) ** 2).sum(1) >= (means.sum(0) ** 2).sum())
    assert summary["friedman_p"][0] == pytest.approx(exact, abs=0.01)
    assert summary["critical_difference"][0] == pytest.approx(
        2.343 * np.sqrt(3 * 4 / (6 * 4)), abs=1e-3
    )  # Demšar's table
    assert seann.compare(scores)["experiment"].tolist() == [f"e{place}" for place in range(4) for _ in range(3)]


def test_one_seeds_tests_are_scipys():
    values = np.random.default_rng(1).normal(0, 1, (25, 4)) + np.arange(4) / 3
    pairs = seann.compare(scores_of(values))
    tests = [stats.ttest_rel(values[:, a], values[:, b]) for a, b in itertools.combinations(range(4), 2)]
    np.testing.assert_allclose(pairs[["ci_low", "ci_high"]], [test.confidence_interval() for test in tests])
    np.testing.assert_allclose(
        pairs["p_adjusted"], stats.false_discovery_control([t.pvalue for t in tests], method="by")
    )


@pytest.mark.parametrize(
    ("relation", "than", "metrics", "verdict"),
    [
        ("better", ["m1"], ["deletion"], "not shown"),
        ("no_worse", ["m1", "m2"], ["deletion", "jaccard"], "not refuted"),
        ("no_worse", ["m2"], ["deletion"], "held"),
        ("better", ["m2"], ["deletion", "insertion"], "in part"),
        ("no_worse", ["m1", "m2"], ["insertion"], "not held"),
    ],
)
def test_verdicts(relation, than, metrics, verdict):
    low = scores_of(np.random.default_rng(0).normal(0, 1, (50, 3)) + np.array([0, 0, 3]))
    pairs = seann.compare(pd.concat([low, low.assign(metric="insertion")]))
    claim = Claim(**{"method": "m0", "is": relation, "than": than, "metrics": metrics})
    scales = {name: SCALES[name] for name in ("deletion", "insertion")}
    assert set(verdicts.judge({"c": claim}, pairs, scales)["verdict"]) == {verdict}
