import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.support.samples import trec_run

IDS = ["查" * 470, "查" * 20_000, "q3"]


@pytest.mark.slow
def test_a_query_opens_however_long_its_id(site, page):
    dataset = site.add_dataset("long", "".join(f"{query} 0 a 1\n" for query in IDS), metrics=["map"])
    runs = [
        site.add_run(dataset, name, trec_run(**dict(zip(IDS, docs, strict=True))))
        for name, docs in {"one": ["a", "xya", "a"], "two": ["xa", "a", "a"]}.items()
    ]
    numbers = ",".join(str(site.ended(run)["id"]) for run in runs)
    listed = BeautifulSoup(site.http.get("/tasks/long/en/queries/").text, "html.parser")
    links = [link["href"] for link in listed.select("main a[href*='&id=']")]
    titles = [
        BeautifulSoup(site.http.get(link).text, "html.parser").select_one("main h2").text.split() for link in links
    ]
    assert sorted(titles) == sorted(["Query", query] for query in IDS)
    assert site.http.get(f"/api/v1{dataset}/query", params={"id": IDS[0]}).status_code == 200

    page.goto(f"/tasks/long/en/compare/?runs={numbers}")
    point = page.locator(".chart .scatterlayer .point").last
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_have_count(1)
    point.click(force=True)
    expect(page.locator("main h2").first).to_have_text(f"Query {IDS[1]}")
