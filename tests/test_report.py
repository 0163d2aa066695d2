"""What the report says, its figures, and the summary in LaTeX. test_browser.py drives the page."""

import io
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from workflow import CONFIG

import seann
from seann.modalities import fonts
from seann.plugins import descriptions
from seann.plugins.catalogue import BUILT_IN
from seann.report import leaders, tables


def said_of(gaps, optimised=()):
    """The verdict on methods whose means lie `gaps` behind the first's, on deletion and on road."""
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(
        (sample, method, metric, gap + rng.normal(0, 0.1))
        for method, own in gaps.items()
        for metric, gap in zip(("deletion", "road"), own, strict=True)
        for sample in range(30)
    ).set_axis(["sample", "method", "metric", "value"], axis=1)
    summary = seann.summarise(scores)
    summary["optimised"] = (summary["method"] == "a") & summary["metric"].isin(optimised)
    return " ".join(leaders.verdict(summary, seann.compare(scores)))


def test_the_verdict_names_the_runner_up_and_what_the_winner_optimises():
    said = said_of({"a": (0, 0), "c": (2, 2), "b": (1, 0)}, optimised=["deletion"])
    assert "“a” ranks best over the metrics, and “b” is the runner-up" in said
    assert "significantly better on deletion; tied on road" in said
    assert "“a” optimises deletion" in said and "leads on road, though not significantly" in said


@pytest.mark.parametrize("gaps", [{"a": (0, 0), "b": (0, 0)}, {"a": (0, 1), "b": (1, 0)}])
def test_a_tie_and_a_trade_have_no_winner(gaps):
    assert said_of(gaps).startswith("There is no clear winner")


def test_a_method_that_leads_on_most_metrics_is_named_also_where_it_ranks_worse():
    scores = pd.DataFrame(
        {"sample": sample, "method": method, "metric": metric, "value": place + 0.01 * (sample * (place + 2) % 5)}
        for metric, order in {"deletion": "abcde", "road": "abcde", "complexity": "bcdea"}.items()
        for place, method in enumerate(order)
        for sample in range(10)
    )
    said = " ".join(leaders.verdict(seann.summarise(scores).assign(optimised=False), seann.compare(scores)))
    assert "“b” has the best mean rank" in said and "“a” leads on 2 of the 3 metrics" in said


def test_every_built_in_has_a_description():
    assert descriptions.METHODS.keys() == {*BUILT_IN["explainers"], *BUILT_IN["ensembles"]}
    assert descriptions.METRICS.keys() == BUILT_IN["metrics"].keys()


@pytest.mark.parametrize("form", ["png", "pdf"])
def test_no_character_is_drawn_as_a_box(form):
    figure = Figure()
    figure.add_subplot(title="猫 \U0010fffd").barh(["狗", "é"], [1, 2])
    fonts.make_legible(figure)
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each box
        figure.savefig(io.BytesIO(), format=form)
    assert figure.axes[0].get_title().endswith(r"\U0010fffd")


@pytest.mark.slow
def test_the_summary_compiles_and_names_stay_text(project):
    """It needs pdflatex and pdftotext."""
    name = r"</script><i> 5% & $a_b^{c}$ \input{x} [~|#]"
    project.configure(explainers={**CONFIG["explainers"], name: {"class": "Edges"}}).run("metrics")
    preamble = r"\documentclass{article}\usepackage{booktabs}\usepackage[landscape]{geometry}"
    (project.results / "paper.tex").write_text(preamble + r"\begin{document}\input{summary}\end{document}")
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=project.results, check=True)
    text = subprocess.check_output(["pdftotext", "-layout", project.results / "paper.pdf", "-"], text=True)
    assert "</script><i> 5% & $a" in text and r"\input{x}" in text
    assert all(tables.number(mean) in text for mean in tables.read_csv(project.results / "summary.csv")["mean"])
