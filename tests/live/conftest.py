import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.programs import Postgres, Redis, find_program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(params=["embedded", pytest.param("postgres-and-redis", marks=pytest.mark.slow)])
def backends(request):
    """The environment for each way of running the site."""
    if request.param == "embedded":
        return {}
    return {
        "DATABASE_URL": request.getfixturevalue("postgres").new_database(),
        "REDIS_URL": request.getfixturevalue("redis").url,
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with LiveSite(tmp_path_factory.mktemp("site"), **QUICK_TO_START) as live:
        yield live


@pytest.fixture(scope="module")
def browser():
    path = find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser, site):
    """Each in a browser of its own. A console error, or a request to anywhere but the site, fails the test."""
    contexts, faults = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def opened(**options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        contexts[-1].route(lambda url: not url.startswith((site.url, "blob:", "data:")), refuse)
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()
