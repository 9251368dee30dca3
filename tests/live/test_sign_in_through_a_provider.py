"""A browser, a real provider and a site without passwords. tests/site/test_single_sign_on.py has the other cases."""

import signal

import pytest
from playwright.sync_api import expect

from tests.support.live import QUICK_TO_START, LiveSite
from tests.support.provider import PASSWORD, Glewlwyd

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def provider():
    with Glewlwyd() as server:
        yield server


@pytest.fixture(scope="module")
def company(tmp_path_factory, sqlite_seed, provider):
    site = LiveSite(tmp_path_factory.mktemp("site"), "--no-worker", seed=sqlite_seed, **QUICK_TO_START)
    site.environment |= provider.add_client(site.url)
    site.environment |= {"RANKBOARD_OIDC_NAME": "Acme", "RANKBOARD_PASSWORDS": "0"}
    with site:
        yield site


@pytest.fixture
def page(browser, company, provider):
    with browser.new_context(base_url=company.url, locale="en") as context:
        context.route(lambda url: not url.startswith((company.url, provider.url)), lambda route: route.abort())
        yield context.new_page()


def sign_in_at_provider(page, name):
    page.locator("#username").fill(name)
    page.locator("#password").fill(PASSWORD)
    page.locator("#password").press("Enter")
    page.locator("#grant-profile").check()
    page.get_by_role("button", name="Grant access").click()
    expect(page.get_by_role("button", name="Grant access")).to_have_count(0)
    page.get_by_role("button", name="Continue").click()


def test_a_first_sign_in_makes_an_account_and_goes_on_to_the_page(page, provider, company):
    provider.add_user("carol")
    page.goto("/accounts/profile/")
    expect(page.get_by_label("Password")).to_have_count(0)
    page.get_by_role("button", name="Sign in with Acme").click()
    sign_in_at_provider(page, "carol")
    expect(page.get_by_role("heading", name="API tokens")).to_be_visible()
    expect(page.locator(".account summary")).to_contain_text("carol")
    assert company.query("SELECT is_staff FROM accounts_user WHERE username = 'carol'") == [(0,)]


def test_an_admin_gets_in_by_a_link_and_from_then_on_through_the_provider(page, provider, company):
    provider.add_user("dave")
    page.goto(company.command("adduser", "root", "--admin").split()[-1])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Connect to Acme").click()
    sign_in_at_provider(page, "dave")
    expect(page.get_by_text("Your account is connected to Acme.")).to_be_visible()
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.goto("/admin/")
    page.get_by_role("button", name="Sign in with Acme").click()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("heading", name="Site administration")).to_be_visible()


def test_a_frozen_provider_is_named_as_the_cause(page, provider):
    page.goto("/accounts/login/")
    provider.process.send_signal(signal.SIGSTOP)
    try:
        page.get_by_role("button", name="Sign in with Acme").click()
        expect(page.get_by_role("heading", name="The sign-in provider does not answer")).to_be_visible()
    finally:
        provider.process.send_signal(signal.SIGCONT)
