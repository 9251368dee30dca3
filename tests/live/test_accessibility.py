"""Every page under axe and at a phone's width, and the main flow from the keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from playwright.sync_api import expect

from tests.support.programs import wait_for
from tests.support.routes import page_routes
from tests.support.samples import QRELS, RUNS
from tests.support.writers import zipped

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("accessibility")]

BOARD = "/tasks/lab/en/"
PHASE = {"name": "Test", "opens_at": "2020-01-01T00:00", "time_zone": "UTC", "official_runs": 1, "daily_quota": 5}
ARGUMENTS = {
    "task": "lab",
    "dataset": "en",
    "run_id": 1,
    "phase_id": 1,
    "number": 1,
    "submission_id": 1,
    "benchmark": "all",
    "judge": "other",
}
ACCOUNT_PAGES = ["/accounts/password/change/", "/accounts/password/reset/", "/accounts/logout/"]
ADMIN_PAGES = ["", "accounts/user/", "accounts/user/2/change/", "accounts/user/add/", "catalog/task/1/change/"]
PASSWORDS = {}


@pytest.fixture(scope="module")
def site(empty_site):
    site = empty_site
    site.ended(
        site.add_dataset(
            "lab",
            QRELS,
            files={"queries": "id,text,form\nq1,first,long\nq2,second,short\n"},
            rules_page="# Rules\nBe *fair*.",
            require_acceptance=False,
        )
    )
    site.api.post("/tasks/lab/datasets", data={"slug": "de"}, files={"judgments": QRELS})
    site.ended("/tasks/lab/datasets/de")
    site.post_form("/tasks/lab/-/phases/new/", **PHASE)
    site.post_form("/benchmarks/-/new/", name="All", tasks=1)
    [bob] = site.add_users("bob")
    PASSWORDS.update(admin=site.admin.password, bob=bob.password)
    for name, text in RUNS.items():
        files = {"file": (f"{name}.zip", zipped({"en.txt": text, "de.txt": text}))}
        sent = site.api.post("/tasks/lab/submissions", files=files, headers=bob.headers).json()
        for run in site.ended(f"/submissions/{sent['id']}")["runs"].values():
            site.ended(f"/runs/{run}")
    other = {"name": "other", "kind": "model"}
    site.api.post("/tasks/lab/datasets/en/judges", data=other, files={"judgments": QRELS.replace(" 3", " 1")})
    site.ended("/tasks/lab/datasets/en/judges/other")
    site.api.post("/tasks/lab/datasets/en/judging/queue", json={})
    wait_for(lambda: site.api.post("/tasks/lab/datasets/en/judging/next").json()["item"])
    site.post_form("/tasks/lab/-/phases/1/", **PHASE, closes_at="2021-01-01T00:00")
    site.post_form("/tasks/lab/-/phases/1/publish/")
    site.post_form("/tasks/lab/-/phases/new/", **PHASE | {"opens_at": "2022-01-01T00:00"})
    return site


def sign_in(page, name):
    page.goto("/accounts/login/")
    tab_to(page, page.get_by_label("Username"))
    page.keyboard.type(name)
    tab_to(page, page.get_by_label("Password"))
    page.keyboard.type(f"{PASSWORDS[name]}\n")
    expect(page.locator(".account summary")).to_contain_text(name)


def tab_to(page, target):
    page.wait_for_load_state()
    expect(target).to_be_visible()
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def pages_open_to(page):
    for name, arguments in page_routes():
        if set(arguments) <= ARGUMENTS.keys():
            path = (
                reverse(name, kwargs={argument: ARGUMENTS[argument] for argument in arguments}) + "?runs=1&runs=3&id=q1"
            )
            answer = page.request.get(path)
            if answer.ok and "html" in answer.headers["content-type"]:
                yield path


@pytest.mark.parametrize(("user", "scheme", "width"), [("admin", "light", 1440), ("bob", "dark", 390)])
def test_no_page_has_a_serious_fault_or_overflows(new_page, user, scheme, width):
    page, axe, faults = new_page(color_scheme=scheme, viewport={"width": width, "height": 800}), Axe(), []

    def check(path):
        page.goto(path)
        if path == "/api/v1/docs":
            expect(page.get_by_text("Upload Run", exact=True)).to_be_visible()
        found = axe.run(page, options={"resultTypes": ["violations"]}).response["violations"]
        faults.extend((path, v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical"))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append((path, "overflows"))

    for path in ("/accounts/login/", "/accounts/signup/"):
        check(path)
    sign_in(page, user)
    paths = [*pages_open_to(page), *ACCOUNT_PAGES, "/api/v1/docs"]
    paths += [f"/admin/{path}" for path in ADMIN_PAGES if user == "admin"]
    for path in paths:
        check(path)
    assert len(paths) > 25
    assert faults == []


def test_from_signing_in_to_a_comparison_by_keyboard_alone(page):
    def press(target, key="Enter"):
        tab_to(page, target)
        page.keyboard.press(key)

    sign_in(page, "admin")
    press(page.get_by_role("link", name="en leaderboard"))
    for link, address in (("MAP", "sort=map"), ("2", "threshold=2")):
        press(page.get_by_role("link", name=link, exact=True))
        page.wait_for_url(lambda url, address=address: address in url)
    for name in ("sharp", "poor"):
        press(page.get_by_label(f"Tick {name}"), "Space")
    press(page.get_by_role("button", name="Compare ticked"))
    expect(page.locator("#verdict")).to_contain_text("sharp leads poor by 0.7500 in MAP")
    page.goto(f"{BOARD}upload/")
    with page.expect_file_chooser() as chooser:
        press(page.get_by_label("Drop run files"), "Space")
    chooser.value.set_files({"name": "typed.trec", "mimeType": "text/plain", "buffer": RUNS["broad"].encode()})
    press(page.get_by_role("button", name="Upload and score"))
    expect(page.locator("#board")).to_contain_text("typed")
