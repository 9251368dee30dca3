from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.samples import QRELS, QUERIES, RUNS

BOARD = "/tasks/lab/en/"
NAMES = {"broad": "<b>a_b</b> &amp; 100%", "sharp": "<script>", "poor": "%{y} =1+1"}


@pytest.fixture(scope="module", autouse=True)
def _scored(site):
    dataset = site.add_dataset("lab", QRELS, files={"queries": QUERIES})
    for run in [site.add_run(dataset, NAMES[name], text) for name, text in RUNS.items()]:
        site.ended(run)


def click_point(page, point):
    """Plotly listens on a layer above its points."""
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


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
    page.get_by_role("link", name="set").last.click()
    expect(page.locator("#board")).to_contain_text("+0.7500")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare ticked").click()
    expect(page.locator("#verdict")).to_contain_text("By MAP, <script> is 0.6667 ahead")
    expect(page.locator("#matrix tbody tr")).to_have_count(3)
    expect(page.locator("[data-chart=scatter] .point")).to_have_count(2)
    click_point(page, page.locator("[data-chart=differences] .point").first)
    expect(page.get_by_role("heading", name="data engineer")).to_be_visible()
    expect(page.locator("#results")).to_contain_text("unjudged")
    page.get_by_role("link", name="Queries", exact=True).click()
    page.get_by_role("link", name="Most disagreement first").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="LaTeX").click()
    assert download.value.suggested_filename == "lab-en-queries.tex"
