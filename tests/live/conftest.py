import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.live import QUICK_TO_START, LiveSite, PostgresSeed, SqliteSeed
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


@pytest.fixture(scope="session")
def sqlite_seed(tmp_path_factory):
    return SqliteSeed(tmp_path_factory.mktemp("seed"))


@pytest.fixture(scope="session")
def postgres_seed(tmp_path_factory, postgres):
    return PostgresSeed(tmp_path_factory.mktemp("seed"), postgres)


@pytest.fixture
def on_servers(postgres_seed, redis):
    """The arguments of a site on PostgreSQL and Redis."""
    return {"seed": postgres_seed, "REDIS_URL": redis.url}


@pytest.fixture(params=["embedded", pytest.param("postgres-and-redis", marks=pytest.mark.slow)])
def backends(request):
    """The arguments for each way of running the site."""
    if request.param == "embedded":
        return {"seed": request.getfixturevalue("sqlite_seed")}
    return request.getfixturevalue("on_servers")


@pytest.fixture(scope="session")
def site(tmp_path_factory, sqlite_seed):
    """Tests share it, so each makes tasks and users of its own, and leaves its processes running."""
    with LiveSite(tmp_path_factory.mktemp("site"), seed=sqlite_seed, **QUICK_TO_START) as live:
        yield live


@pytest.fixture(scope="module")
def empty_site(tmp_path_factory, sqlite_seed):
    """For a module that needs its first run to be run 1."""
    with LiveSite(tmp_path_factory.mktemp("site"), seed=sqlite_seed, **QUICK_TO_START) as live:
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
