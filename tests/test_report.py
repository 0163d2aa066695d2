"""The report in Chromium, and the summary in LaTeX: `make test-slow`."""

import html
import json
import re
import shutil
import subprocess

import pytest
from workflow import CONFIG

from seann.report import tables

pytestmark = pytest.mark.slow
AWKWARD = r"</script><i> 5% & $a_b^{c}$ \input{x} [~|#]"

# Tries every setting of the controls, as a reader would, and writes what it saw into the page.
READER = """<script>
const byId = (id) => document.getElementById(id);
const choices = (id) => [...byId(id).options].map((option) => option.text), views = [];
for (const kind of choices("class")) for (const metric of choices("metric"))
for (const method of choices("method")) for (const order of choices("order")) {
  for (const [id, text] of Object.entries({ class: kind, metric, method, order })) {
    byId(id).selectedIndex = choices(id).indexOf(text);
    byId(id).dispatchEvent(new Event("change", { bubbles: true }));
  }
  const cards = [...document.querySelectorAll("article > b")];
  views.push([kind, metric, method, order, cards.map((id) => [id.textContent, id.nextSibling.textContent])]);
}
byId("class").selectedIndex = 0;
byId("controls").dispatchEvent(new Event("change"));
const details = document.querySelector("article details");
details.open = true;
// Once every canvas is drawn:
const wait = setInterval(() => {
  const slider = details.querySelector("input");
  if (!slider || [...document.querySelectorAll("canvas")].some((canvas) => canvas.width !== 240)) return;
  clearInterval(wait);
  slider.value = 7;
  slider.dispatchEvent(new Event("input"));
  const captions = [...details.querySelectorAll("figcaption")].map((caption) => caption.textContent);
  document.body.append(element("output", {}, JSON.stringify({ views, captions })));
}, 10);
</script>"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


@pytest.fixture
def awkward(project):
    project.configure(explainers={**CONFIG["explainers"], AWKWARD: {"class": "Edges"}}, target="true").run()
    return project


@needs("chromium")
def test_the_gallery_filters_sorts_and_walks_through_a_fit(awkward, tmp_path):
    page = tmp_path / "page.html"
    page.write_text((awkward.results / "report.html").read_text().replace("</body>", f"{READER}</body>"))
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-first-run"]
    options = ["--headless", "--no-sandbox", "--virtual-time-budget=60000", f"--user-data-dir={tmp_path / 'user'}"]
    shown = subprocess.check_output(["chromium", *quiet, *options, "--dump-dom", page.as_uri()], text=True, timeout=120)
    seen = json.loads(html.unescape(re.search("<output>(.*)</output>", shown)[1]))

    scores = tables.read_csv(awkward.results / "scores.csv").set_index(["method", "metric", "sample"])["value"]
    labels = {sample: ("=a", "b$")[int(sample[1]) % 2] for sample in scores.index.unique("sample")}
    assert len(seen["views"]) == 3 * 2 * 4 * 2 and AWKWARD in {view[2] for view in seen["views"]}
    for kind, metric, method, order, cards in seen["views"]:
        assert sorted(card[0] for card in cards) == sorted(s for s, label in labels.items() if kind in ("all", label))
        assert all(f"explained as {labels[sample]}" in text for sample, text in cards)
        values = [float(f"{scores[method, metric, sample]:.5g}") for sample, _ in cards]
        assert values == sorted(values, reverse=(metric == "deletion") == (order == "worst first"))
    assert {"ig: heatmap", "loss over 50 epochs", "top 7 removed"} < set(seen["captions"])


@needs("pdflatex")
@needs("pdftotext")
def test_the_summary_compiles_and_names_stay_text(awkward):
    preamble = r"\documentclass{article}\usepackage{booktabs}\usepackage[landscape]{geometry}"
    (awkward.results / "paper.tex").write_text(preamble + r"\begin{document}\input{summary}\end{document}")
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=awkward.results, check=True)
    text = subprocess.check_output(["pdftotext", "-layout", awkward.results / "paper.pdf", "-"], text=True)
    assert "</script><i> 5% & $a" in text and r"\input{x}" in text
    assert all(tables.number(mean) in text for mean in tables.read_csv(awkward.results / "summary.csv")["mean"])
