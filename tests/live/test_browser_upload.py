import pytest
from playwright.sync_api import expect

from tests.support.samples import QRELS, QUERIES, RUNS

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.mark.slow
def test_from_sign_up_to_a_sorted_board_at_another_threshold(site, page, write):
    page.goto("/accounts/login/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(site.admin.password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="New task").click()
    page.get_by_label("Name", exact=True).fill("Skills")
    page.get_by_label("Grade labels").fill("3 = essential\n2 = secondary")
    page.get_by_role("button", name="Create task").click()
    expect(page.locator("#audience")).to_contain_text("Private")
    page.get_by_role("link", name="Invite people").click()
    page.get_by_role("button", name="Make a link for participants").click()
    invitation = page.locator("#participant-link").inner_text()
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()

    page.goto(invitation)
    page.get_by_role("link", name="Sign up").first.click()
    page.get_by_label("Username").fill("carol")
    for field in page.get_by_label("Password").all():
        field.fill("an unusual phrase")
    page.get_by_role("button", name="Sign up").click()
    page.get_by_role("button", name="Join").click()
    page.get_by_role("link", name="Add a dataset").click()
    page.get_by_label("Judgments").set_input_files(write("english.txt", QRELS))
    page.get_by_label("Query texts").set_input_files(write("queries.tsv", QUERIES))
    page.get_by_label("Short name").fill("not a slug")
    page.get_by_role("button", name="Upload dataset").click()
    expect(page.get_by_role("alert")).to_contain_text("Short name")
    page.get_by_label("Short name").fill("")
    page.get_by_role("button", name="Upload dataset").click()
    expect(page.locator("#live")).to_contain_text("The dataset is ready")

    page.get_by_role("link", name="Upload runs", exact=True).click()
    files = [write(f"{name}.trec", RUNS[name]) for name in ("broad", "poor")]
    page.get_by_label("Drop run files").set_input_files([*files, write("broken.trec", "q1 Q0 a 1 high s\n")])
    page.evaluate(DROP, ["dropped.run.txt", RUNS["sharp"]])
    expect(page.get_by_label("System name for dropped.run.txt")).to_have_value("dropped")
    page.get_by_label("System name for dropped.run.txt").fill("sharp")
    worker = site.worker()
    site.suspend(worker)
    page.get_by_role("button", name="Upload and score").click()
    expect(page.locator("#waiting")).to_contain_text("sharp queued")
    page.evaluate("window.notReloaded = true")
    worker.resume()
    systems = page.locator("#board tbody th a")
    expect(systems).to_have_text(["sharp", "broad", "poor"])
    expect(page.locator("#failed")).to_contain_text("broken.trec, line 1")
    expect(page.locator("#waiting")).to_have_count(0)
    for control in (
        page.get_by_label("Threshold", exact=True),
        page.get_by_text("Columns and filters"),
        page.get_by_role("searchbox"),
    ):
        expect(control).to_be_visible()
    expect(page.locator("#export [data-table=board]")).to_be_attached()
    assert page.evaluate("window.notReloaded")

    page.get_by_role("link", name="MAP", exact=True).click()
    expect(systems).to_have_text(["broad", "sharp", "poor"])
    page.get_by_role("link", name="2 (secondary)").click()
    expect(systems).to_have_text(["sharp", "broad", "poor"])
    expect(page.locator("#board td.sorted")).to_have_text(["1.0000", "0.3333", "0.2500"])
