"""Follows docs/organising.md, from set-up to published results."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.live import LiveSite
from tests.support.samples import QRELS, QUERIES, RUNS
from tests.support.writers import zipped

pytestmark = pytest.mark.slow

PASSWORD = "an unusual phrase"


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()


def press(page, name):
    click(page, name, "button")


def sign_up(page, link, name):
    page.goto(link)
    page.get_by_role("main").get_by_role("link", name="sign up").click()
    page.get_by_label("Username").fill(name)
    for field in page.get_by_label("Password").all():
        field.fill(PASSWORD)
    press(page, "Sign up")
    press(page, "Join")


def submit(page, archive):
    click(page, "Submit")
    page.get_by_label("Zip file").set_input_files(archive)
    press(page, "Submit")
    expect(page.locator("#matched .status")).to_have_text(["valid", "valid"])


def test_a_campaign_from_set_up_to_published_results(site, new_page, write):
    organiser = new_page(timezone_id="Europe/Madrid")
    organiser.goto("/accounts/login/")
    organiser.get_by_label("Username").fill("admin")
    organiser.get_by_label("Password").fill(site.admin.password)
    press(organiser, "Sign in")
    click(organiser, "New task")
    organiser.get_by_label("Name", exact=True).fill("Titles")
    press(organiser, "Create task")
    click(organiser, "Run a campaign")
    organiser.get_by_label("Hide the judgments").check()
    organiser.get_by_label("By invitation only").check()
    organiser.get_by_role("textbox", name="Rules").fill("# Fair play\nNo manual runs.")
    press(organiser, "Save the settings")
    for language in ("en", "es"):
        organiser.goto("/tasks/titles/")
        click(organiser, "Add a dataset")
        organiser.get_by_label("Judgments").set_input_files(write(f"{language}.txt", QRELS))
        organiser.get_by_label("Query texts").set_input_files(write("queries.tsv", QUERIES))
        press(organiser, "Upload dataset")
        expect(organiser.locator("#live")).to_contain_text("The dataset is ready")
        click(organiser, "Upload runs")
        organiser.get_by_label("Drop run files").set_input_files(write("bm25.trec", RUNS["poor"]))
        organiser.get_by_label("These are baselines").check()
        press(organiser, "Upload and score")
        expect(organiser.locator("#board")).to_contain_text("bm25 baseline")
    organiser.goto("/tasks/titles/")
    click(organiser, "Campaign")
    click(organiser, "Add a phase")
    organiser.get_by_label("Name").fill("Evaluation")
    organiser.get_by_label("Opens").fill("2020-01-01T09:00")
    organiser.get_by_label("Closes").fill("2100-01-01T18:00")
    organiser.get_by_label("Blind").check()
    organiser.get_by_label("Submissions in all").fill("2")
    press(organiser, "Save the phase")
    press(organiser, "Make a link for participants")
    invitation = organiser.locator("#participant-link").inner_text()

    owl, lark, mate = new_page(timezone_id="Asia/Tokyo"), new_page(), new_page()
    for page, name in ((owl, "Owls"), (lark, "Larks")):
        sign_up(page, invitation, name[:-1].lower())
        click(page, "Your team and runs")
        page.get_by_label("Team name").fill(name)
        press(page, "Create a team")
    sign_up(mate, invitation, "mate")
    mate.goto(owl.locator("#team-link").inner_text())
    press(mate, "Join")
    click(owl, "Rules")
    expect(owl.get_by_role("heading", name="Fair play")).to_be_visible()
    click(owl, "Overview")
    expect(owl.locator("#phases")).to_contain_text("2 Jan 2100, 02:00 GMT+9")
    with owl.expect_download() as download:
        click(owl, "The queries of es")
    assert download.value.path().read_text() == QUERIES

    for page, name in ((owl, "sharp"), (mate, "poor"), (lark, "broad")):
        click(page, "Rules")
        press(page, "Accept the rules")
        submit(page, write(f"{name}.zip", zipped({f"run_{language}.trec": RUNS[name] for language in ("en", "es")})))
    click(owl, "Submit")
    expect(owl.locator(".quota")).to_contain_text("0 of 2 in all")
    click(owl, "Your team and runs")
    for box in owl.get_by_label("Pick sharp").all():
        box.check()
    press(owl, "Save the official runs")
    click(owl, "Overview")
    expect(owl.get_by_role("main")).to_contain_text("There are no scores to show yet")

    click(organiser, "Edit")
    a_moment_ago = datetime.now(ZoneInfo("Europe/Madrid")) - timedelta(minutes=1)
    organiser.get_by_label("Closes").fill(f"{a_moment_ago:%Y-%m-%dT%H:%M}")
    press(organiser, "Save the phase")
    click(organiser, "Preview and publish")
    press(organiser, "Publish the results")
    lark.goto("/tasks/titles/")
    click(lark, "Final board")
    expect(lark.locator("#overall tbody th")).to_have_text(["sharp", "broad", "bm25 baseline"])
    assert lark.url.endswith("/tasks/titles/-/results/1/")
    assert lark.request.get("/tasks/titles/en/judgments/").status == 403


def test_a_quota_holds_under_simultaneous_uploads(tmp_path, backends):
    with LiveSite(tmp_path, RANKBOARD_WORKER_PROCESSES="1", **backends) as site:
        datasets = [site.add_dataset("t", ("q", QRELS)), "/tasks/t/datasets/de"]
        site.api.post("/tasks/t/datasets", data={"slug": "de"}, files={"judgments": ("q", QRELS)})
        phase = {"name": "Test", "opens_at": "2020-01-01T00:00", "time_zone": "UTC", "official_runs": 1}
        site.post_form("/tasks/t/-/phases/new/", **phase, total_quota=3)
        [bob] = site.add_users("bob")
        paths = [*(f"{dataset}/runs" for dataset in datasets), "/tasks/t/submissions"] * 8

        def upload(path):
            return site.api.post(path, files={"file": ("en.txt", RUNS["broad"])}, headers=bob.headers).status_code

        with ThreadPoolExecutor(len(paths)) as pool:
            assert sorted(pool.map(upload, paths)) == [202] * 3 + [409] * 21
