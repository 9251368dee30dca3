import email
import email.policy
import re
import socket
from types import SimpleNamespace

import httpx
from aiosmtpd.controller import Controller

from tests.support.programs import free_port, wait_for

GIVE_ADDRESS = "from leaderboard.accounts.models import User; User.objects.update(email='admin@example.org')"


def test_a_reset_looks_the_same_whatever_the_mail_server_does_and_arrives_once_it_is_back(start):
    port, received = free_port(), []
    site = start("--no-worker", EMAIL_URL=f"smtp://127.0.0.1:{port}", RANKBOARD_FROM_EMAIL="board@example.org")
    site.python(GIVE_ADDRESS)
    browser = httpx.Client(base_url=site.url, timeout=5, trust_env=False)  # Less than the site waits for mail.
    browser.get("/accounts/password/reset/")

    def ask_for_resets():
        answers = []
        for address in ("admin@example.org", "nobody@example.org"):
            form = {"email": address, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            answer = browser.post("/accounts/password/reset/", data=form)
            answers.append((answer.status_code, sorted(answer.headers), answer.headers.get("Location"), answer.text))
        assert answers[0] == answers[1]
        assert answers[0][0] == 302

    async def keep(server, session, envelope):
        received.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    ask_for_resets()
    wait_for(lambda: "Could not send mail to admin@example.org: ConnectionRefusedError" in site.log)
    with socket.create_server(("127.0.0.1", port)) as mute:
        ask_for_resets()
        mute.accept()[0].close()
    server = Controller(SimpleNamespace(handle_DATA=keep), hostname="127.0.0.1", port=port)
    server.start()
    try:
        wait_for(lambda: len(received) == 2)
    finally:
        server.stop()
    assert {(mail["From"], mail["To"]) for mail in received} == {("board@example.org", "admin@example.org")}
    link = re.search(r"http://\S+/key/\S+", received[0].get_content())[0]
    assert "Change the password" in browser.get(link, follow_redirects=True).text
    assert link not in site.log
