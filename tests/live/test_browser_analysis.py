from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.charts import click_point
from tests.support.samples import QRELS, QUERIES, RUNS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("analysis")]

BOARD = "/tasks/lab/en/"
NAMES = {"broad": "<b>a_b</b> &amp; 100%", "sharp": "<script>", "poor": "%{y} =1+1"}


@pytest.fixture(scope="module")
def site(empty_site):
    dataset = empty_site.add_dataset("lab", QRELS, files={"queries": QUERIES})
    for run in [empty_site.add_run(dataset, NAMES[name], text) for name, text in RUNS.items()]:
        empty_site.ended(run)
    return empty_site


def test_the_lab_draws_highlights_and_saves_its_charts(page):
    page.goto(f"{BOARD}thresholds/")
    ranks = page.locator("[data-chart=ranks]")
    expect(ranks.locator(".annotation-text")).to_have_text([NAMES["sharp"], NAMES["broad"], NAMES["poor"]])
    page.get_by_label(f"Tick {NAMES['sharp']}").uncheck()
    page.get_by_role("button", name="Highlight ticked").click()
    labels = page.locator("[data-chart=scores] .annotation-text")
    expect(labels).to_have_text([NAMES["broad"], NAMES["poor"]])
    click_point(page, ranks.locator(".point").last)
    expect(labels).to_have_text([NAMES["broad"]])

    def saved(kind):
        with page.expect_download() as download:
            ranks.get_by_role("button", name=kind).click()
        return download.value.path().read_bytes()

    assert saved("PNG").startswith(b"\x89PNG")
    assert set(NAMES.values()) <= set(ElementTree.fromstring(saved("SVG")).itertext())


def test_from_ticks_on_the_board_to_one_query(page):
    page.goto(f"{BOARD}?sort=map&threshold=2")
    page.get_by_text("Columns and filters").click()
    page.get_by_label("Baseline").select_option(label=NAMES["poor"])
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#board")).to_contain_text("+0.7500")
    expect(page.get_by_role("button", name="Compare ticked")).to_be_hidden()
    for box in page.locator("#board").get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare ticked").click()
    expect(page.locator("#verdict")).to_contain_text("<script> leads <b>a_b</b> &amp; 100% by 0.6667 in MAP")
    expect(page.locator("#matrix tbody tr")).to_have_count(3)
    expect(page.locator("[data-chart=scatter] .point")).to_have_count(2)
    click_point(page, page.locator("[data-chart=differences] .point").first)
    expect(page.get_by_role("heading", name="data engineer")).to_be_visible()
    expect(page.locator("#results")).to_contain_text("unjudged")
    page.get_by_role("link", name="Queries", exact=True).click()
    page.get_by_role("link", name="Most disagreement first").click()
    page.locator("#export > summary").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="LaTeX").click()
    assert download.value.suggested_filename == "lab-en-queries.tex"


def test_ticks_survive_a_refresh_a_sort_and_a_search_but_not_their_use(page):
    page.goto(BOARD)
    sharp, ticked = page.get_by_label(f"Tick {NAMES['sharp']}"), page.locator("#ticked")
    sharp.check()
    page.evaluate("htmx.ajax('GET', location.href, {target: '#live', select: '#live', swap: 'outerHTML'})")
    expect(sharp).to_be_checked()
    page.locator("#board").get_by_role("link", name="MRR").click()
    expect(sharp).to_be_checked()
    page.get_by_role("searchbox").fill("100%")
    page.get_by_role("searchbox").press("Enter")
    expect(ticked).to_contain_text("1 ticked, of which 1 not shown here")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Compare ticked").click()
    expect(page.locator("#verdict")).to_contain_text(f"A is {NAMES['sharp']}, and B is {NAMES['broad']}")
    page.goto(BOARD)
    expect(page.locator("#board :checked")).to_have_count(0)
    sharp.check()
    page.evaluate("""key => sessionStorage.setItem(key, JSON.stringify(["2", "99"]))""", f"ticks {BOARD}")
    page.reload()  # As if run 99 had been ticked, and then deleted by someone else.
    expect(ticked).to_contain_text("1 ticked.")
    ticked.get_by_role("button", name="Clear").click()
    expect(sharp).not_to_be_checked()


def test_the_verdict_and_the_first_row_are_on_the_first_screen(new_page):
    for width, height in ((1280, 720), (390, 667)):
        page = new_page(viewport={"width": width, "height": height})
        page.goto(BOARD)
        for part in ("#verdict", "#board tbody th", "#board td.sorted"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
        assert page.locator(".table .scroll.fits").count() == (width == 1280)


def test_on_a_phone_the_sorted_column_and_the_difference_are_in_view(new_page):
    page = new_page(viewport={"width": 390, "height": 800})
    for view, cell in (("?sort=rp@10", "#board td.sorted"), ("compare/?runs=1,2", "#pair td.difference")):
        page.goto(BOARD + view)
        figure, name = (page.locator(at).first.bounding_box() for at in (cell, f"{cell.split()[0]} tbody th"))
        assert name["x"] + name["width"] <= figure["x"] + 1 < figure["x"] + figure["width"] <= 390
