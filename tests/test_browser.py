"""The report in Chromium, used as a reader would: `make test-browser`."""

import io
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from workflow import CONFIG, Project

import seann
from seann.report import tables

pytestmark = pytest.mark.browser
AWKWARD = r"</script><i> 5% & $a_b^{c}$ 猫"
FASHION = {
    "samples": 450,
    "model": {"kind": "fashion_cnn", "epochs": 1},
    "explainers": {"times": {"class": "InputXGradient"}, "random": {"class": "Random"}},
    "ensembles": {},
    "metrics": {"deletion": {"params": {"steps": 4}}, "insertion": {"params": {"steps": 4}}},
}
PLUGINS = '''
import torch
import seann

class Blank(seann.GeneralExplainer):
    """Says nothing of any <b>feature</b>."""

    title = "A blank map"

    def explain(self, x_in, **kwargs):
        return torch.zeros_like(x_in)

class Some(seann.CustomMetric):
    def get_some(self, maps):
        """Undefined for every other map."""
        return maps.sum(1).where(maps.argmax(1) % 2 == 1, torch.nan)
'''
EXPERIMENTS = {
    "marked": FASHION | {"data": {"kind": "fashion_mnist", "marker": {"class": "Shirt"}}, "samples": 200},
    "plain": FASHION | {"data": {"kind": "fashion_mnist"}},
    "regression": {
        "samples": 20,
        "data": {"kind": "table", "path": "resources/penguins.csv", "target_col": "body_mass_g", "task": "regression"},
        "model": {"kind": "sklearn", "name": "sklearn.linear_model.Ridge"},
        "explainers": {"ablation": {"class": "FeatureAblation"}, "random": {"class": "Random"}},
        "ensembles": {},
        "metrics": [
            "deletion",
            "insertion",
            "comprehensiveness",
            "sufficiency",
            "infidelity",
            "complexity",
            "sparseness",
        ],
    },
    "unlabelled": {key: CONFIG[key] for key in ("samples", "grid", "model", "ensembles")}
    | {
        "data": {"kind": "images", "path": "photos"},
        "explainers": CONFIG["explainers"] | {AWKWARD: {"class": "plugins.py:Blank"}},
        "metrics": {"deletion": {}, "some": {"class": "plugins.py:Some"}},
    },
}
PLACES = {name: place + 1 for place, name in enumerate(EXPERIMENTS)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    project = Project.with_photos(tmp_path_factory.mktemp("browser") / "study")
    for name in ("config.yaml", "photos/list.csv"):
        (project.folder / name).unlink()
    (project.folder / "plugins.py").write_text(PLUGINS)
    project.configure(name="t", device="cpu", experiments=EXPERIMENTS).run()
    return project


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need `chromium` on the path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, study):
    """The study's page with all its parts open. It may neither fail nor ask for anything."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    page.goto((study.results / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details[id]').forEach((own) => (own.open = true))")
    yield page
    page.close()
    assert faults == []


def part(page, name, id=None):
    return page.locator(f"[id='{PLACES[name]}-{id}']" if id else f"section[data-prefix='{PLACES[name]}-']")


def choose(page, name, **choices):
    for control, label in choices.items():
        select = part(page, name, "controls").locator(f"[name={control}]")
        labels = select.locator("option").all_text_contents()
        select.select_option(index=next(at for at, own in enumerate(labels) if own.startswith(label)))


def cards(page, name):
    return part(page, name, "samples").locator("article > button")


def test_the_marker_shows_as_a_shortcut_and_nothing_does_without_it(page):
    expect(page.get_by_text("may have a shortcut.")).to_have_text("The model of marked may have a shortcut.")
    expect(part(page, "marked").locator("div.alert")).to_contain_text("shortcut for “Shirt”")
    expect(part(page, "plain").locator(".alert")).to_have_count(0)


def test_wrong_predictions_are_counted_and_sorted_by_confidence(page, study):
    record = pd.read_json(study.results / "run.json", typ="series")["runs"][PLACES["plain"] - 1]
    choose(page, "plain", outcome="wrong", key="confidence")
    wrong = int(part(page, "plain", "groups").locator("tr", has_text="All samples").locator("td").nth(1).inner_text())
    assert wrong / 450 == pytest.approx(1 - record["model"]["accuracy"], abs=0.05)
    expect(part(page, "plain", "controls").locator("[name=outcome] :checked")).to_have_text(f"wrong ({wrong})")
    said = part(page, "plain", "samples").locator("article > .wrong").all_inner_texts()
    shares = [int(text.rpartition("(")[2].partition("%")[0]) for text in said]
    assert len(said) == 12 and shares == sorted(shares, reverse=True) and all("but truly" in text for text in said)


@pytest.mark.parametrize(("name", "metric"), [("plain", "insertion"), ("regression", "deletion")])
def test_the_gallery_starts_with_a_methods_worst_samples_of_the_whole_run(page, study, name, metric):
    scores = tables.read_csv(study.results / "scores.csv")
    own = scores.query("experiment == @name and method == 'random' and metric == @metric").set_index("sample")["value"]
    choose(page, name, key=metric, method="random", order="worst")
    expected = own.sort_values(ascending=metric == "insertion")[:12]
    assert list(own[cards(page, name).all_text_contents()]) == pytest.approx(list(expected), rel=1e-4)


def test_past_400_samples_the_page_says_what_it_lacks(page, study):
    expect(part(page, "plain", "controls").locator("output")).to_have_text(
        "12 of 400 samples on this page; the run has 450"
    )
    assert (study.results / "report.html").stat().st_size < 15e6


def test_undefined_scores_come_first_and_unlabelled_data_has_no_filter_for_mistakes(page):
    choose(page, "unlabelled", key="deletion", method=AWKWARD)
    expect(part(page, "unlabelled", "samples").locator("article").first).to_contain_text(f"{AWKWARD}undefined")
    choose(page, "unlabelled", key="some", method="mine")
    shown = part(page, "unlabelled", "samples").locator("figcaption", has_text="mine").all_text_contents()
    is_undefined = [text.endswith("undefined") for text in shown]
    assert set(is_undefined) == {True, False} and is_undefined == sorted(is_undefined, reverse=True)
    expect(part(page, "unlabelled", "controls").locator("[name=outcome]")).to_be_hidden()
    expect(part(page, "unlabelled")).to_contain_text("its accuracy is unknown")


def test_a_regression_is_sorted_by_its_error_and_has_no_classes(page):
    expect(part(page, "regression", "controls").locator("[name=kind]")).to_be_hidden()
    choose(page, "regression", key="error")
    said = part(page, "regression", "samples").locator("article > span").all_inner_texts()
    pairs = [text.removeprefix("predicted ").split(", truly ") for text in said]
    errors = [abs(float(guess.replace(",", "")) - float(truth.replace(",", ""))) for guess, truth in pairs]
    assert errors == pytest.approx(sorted(errors, reverse=True), abs=2)


def test_every_name_leads_to_its_meaning_also_a_plugins(page):
    part(page, "unlabelled", "terms").locator("summary").click()
    part(page, "unlabelled").locator("table.summary a.term", has_text="猫").click()
    expect(page.locator("dt:target + dd")).to_contain_text("A blank map. Says nothing of any <b>feature</b>.")
    expect(page.locator("dt:target")).to_be_in_viewport()
    expect(part(page, "unlabelled", "terms")).to_contain_text("Undefined for every other map.")


def test_a_sample_opens_large_with_each_methods_curves_and_its_fit(page):
    cards(page, "unlabelled").first.click()
    dialog = page.locator("dialog")
    assert dialog.locator(".overlay").first.bounding_box()["width"] > 250
    expect(dialog.locator(".in-full figcaption", has_text="deletion: ")).to_have_count(4)
    dialog.get_by_text("How sea got there").click()
    dialog.get_by_label("Features removed").fill("7")
    expect(dialog).to_contain_text("top 7 removed")
    page.keyboard.press("Escape")
    expect(cards(page, "unlabelled").first).to_be_focused()


def test_back_brings_the_same_list(page, study):
    choose(page, "plain", kind="Bag", key="insertion")
    part(page, "plain", "more").click()
    before = cards(page, "plain").all_text_contents()
    page.goto((study.results / "summary.txt").as_uri())
    page.go_back()
    expect(cards(page, "plain")).to_have_text(before)
    expect(part(page, "plain", "controls").locator("[name=kind] :checked")).to_have_text("Bag")


def test_more_focuses_the_first_new_card_and_a_filter_scrolls_to_the_first_result(page):
    part(page, "plain", "more").click()
    expect(cards(page, "plain").nth(12)).to_be_focused()
    cards(page, "plain").last.scroll_into_view_if_needed()
    choose(page, "plain", order="best")
    expect(cards(page, "plain").first).to_be_in_viewport()


def test_tables_and_figures_can_be_taken_away(page, study):
    def downloaded(name):
        with page.expect_download() as download:
            part(page, "plain").locator(f"a[download='{name}']").click()
        return download.value.path().read_bytes()

    expected = seann.summarise(tables.read_csv(study.results / "scores.csv").query("experiment == 'plain'"))
    assert list(pd.read_csv(io.BytesIO(downloaded("summary.csv")))["mean"]) == pytest.approx(list(expected["mean"]))
    assert downloaded("curves.pdf") == (study.results / "figures/plain/curves.pdf").read_bytes()
    assert downloaded("curves.png").startswith(b"\x89PNG")
    table = part(page, "plain").locator("table.summary")
    copied = table.evaluate("(table) => (getSelection().selectAllChildren(table), getSelection().toString())")
    assert [len(line.split("\t")) for line in copied.strip().splitlines()] == [5] * 3


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (700, "print"), (380, "screen")])
def test_nothing_is_cut_off(page, width, media):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if width > 380:  # on a phone, a table scrolls within its frame
        assert (
            page.locator(".scroll").evaluate_all("(all) => all.filter((own) => own.scrollWidth > own.clientWidth + 1)")
            == []
        )
