import re

from django.contrib.auth import authenticate

from leaderboard.accounts.first_admin import setup_path
from leaderboard.accounts.models import User
from tests.support.site import page

PASSWORD = {"password1": "an unusual phrase", "password2": "an unusual phrase"}


def test_sign_up_reset_the_password_and_sign_in(client, mailoutbox):
    client.post("/accounts/signup/", {"username": "carol", "email": "carol@example.org", **PASSWORD})
    assert "Sign out" in client.get("/").text
    client.post("/accounts/logout/")
    client.post("/accounts/password/reset/", {"email": "carol@example.org"})
    form_url = client.get(re.search(r"http://\S+/key/\S+", mailoutbox[0].body)[0]).url
    client.post(form_url, dict.fromkeys(PASSWORD, "another odd phrase"))
    assert client.post("/accounts/login/", {"login": "carol", "password": "an unusual phrase"}).status_code == 200
    assert client.post("/accounts/login/", {"login": "carol", "password": "another odd phrase"}).url == "/"
    assert not User.objects.get().is_admin


def test_the_setup_link_makes_one_admin_and_then_stops_working(client, rf):
    path = setup_path()
    assert client.post("/accounts/setup/guess/", {"username": "mallory", **PASSWORD}).status_code == 404
    client.post(path, {"username": "root", **PASSWORD})
    assert authenticate(None, username="root", password=PASSWORD["password1"]).is_admin
    assert (client.get(path).status_code, setup_path()) == (404, None)


def test_a_reset_goes_to_the_address_that_the_page_shows_and_no_other(client, mailoutbox):
    client.post("/accounts/signup/", {"username": "carol", "email": "old@example.org", **PASSWORD})
    client.post("/accounts/email/", {"email": "New@example.org"})
    assert page(client, "/accounts/email/").select_one("#id_email")["value"] == "new@example.org"
    client.post("/accounts/logout/")
    for address in ("old@example.org", "New@example.org"):
        client.post("/accounts/password/reset/", {"email": address})
    assert [mail.to for mail in mailoutbox] == [["new@example.org"]]


def test_an_invitation_survives_signing_up_through_the_header(client, task):
    invitation = task.invitations.create(role="participant").get_absolute_url()
    soup = page(client, invitation)
    assert "To take up your invitation" in soup.text
    assert (
        client.post(soup.header.find("a", string="Sign up")["href"], {"username": "carol", **PASSWORD}).url
        == invitation
    )
