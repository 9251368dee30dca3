import contextlib
import os
import socket
import time

import httpx
import pytest

from tests.support.programs import wait_for
from tests.support.samples import RUNS
from tests.support.soak import usually_on

EACH = 30  # Of each kind of stalled client.


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:

        def connected(site, sent):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(30)
            client.connect(("127.0.0.1", site.port))
            client.sendall(sent)
            return client

        yield connected


def head(site, line, **headers):
    headers |= {"Host": "localhost", "Authorization": site.api.headers["Authorization"]}
    return (
        f"{line} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r\n"
    ).encode()


def upload(site, content):
    """The head and the body of a request."""
    request = site.api.build_request("POST", f"{site.dataset}/runs", files={"file": content}, data={"system": "slow"})
    headers = {name: request.headers[name] for name in ("Content-Type", "Content-Length")}
    return head(site, f"POST {request.url.path}", **headers), request.read()


def add_large_run(site):
    """Larger than the buffers between the site and a client, and it does not compress."""
    padding = "".join(f"# {os.urandom(500).hex()}\n" for _ in range(12_000))
    run = site.add_run(site.dataset, "large", RUNS["broad"] + padding)
    assert site.ended(run)["status"] == "done"
    return run


@usually_on("postgres-and-redis")
def test_pages_are_served_while_many_clients_stall(start, backends, connect):
    site = start(**backends)
    run = add_large_run(site)
    upload_head, body = upload(site, RUNS["poor"])
    stalls = [b"", b"GET /healthz HT", upload_head[:-10], upload_head + body[:-50]]
    stalls.append(head(site, "GET /healthz", Connection="close"))  # It never closes its own end.
    clients = [connect(site, sent) for sent in stalls for _ in range(EACH)]
    for path in (f"{run}/file/", "/api/v1/tasks/skills/archive"):  # A stored file, and a stream made as it goes.
        for _ in range(EACH // 2):
            clients.append(connect(site, head(site, f"GET {path}")))
            assert clients[-1].recv(12) == b"HTTP/1.1 200"

    for path in ("/healthz", "/tasks/skills/en/"):
        assert httpx.get(site.url + path, timeout=10, trust_env=False).status_code == 200
    assert site.ended(site.add_run(site.dataset, "sharp", RUNS["sharp"]))["scores"] == {"map": 0.5}
    resumed = clients[3 * EACH]
    resumed.sendall(body[-50:])
    assert resumed.recv(12) == b"HTTP/1.1 202"

    assert site.web_process().num_threads() > 2 * EACH
    for client in clients:
        client.close()
    wait_for(lambda: site.web_process().num_threads() < 2 * EACH)


def test_a_stalled_client_is_dropped_and_a_slow_one_is_served(start, connect):
    site = start(RANKBOARD_CLIENT_TIMEOUT_SECONDS="2")
    run = add_large_run(site)
    upload_head, body = upload(site, RUNS["broad"] + "# padding\n" * 300_000)
    deaf = [connect(site, head(site, f"GET {path}")) for path in (f"{run}/file/", "/api/v1/tasks/skills/archive")]
    silent = [connect(site, upload_head[:-10]), connect(site, upload_head + body[:1000])]
    trickling = [connect(site, b"GET / HTTP/1.1\r\nCookie: "), connect(site, upload_head)]
    slow, step = connect(site, upload_head), len(body) // 12 + 1
    for at in range(0, len(body), step):
        slow.sendall(body[at : at + step])
        for client in trickling:
            with contextlib.suppress(OSError):
                client.send(b"a")
        time.sleep(0.5)
    assert slow.recv(12) == b"HTTP/1.1 202"
    for client in silent + trickling:
        client.setblocking(False)
        assert client.recv(12) == b""
    for client in deaf:
        assert 0 < len(client.makefile("rb").read()) < 6_000_000
    assert site.api.get(f"{site.dataset}/runs").json()["count"] == 2
    assert "Traceback" not in site.log


def test_the_call_after_an_early_refusal_works(start, connect):
    site = start("--no-worker", RANKBOARD_MAX_UPLOAD_BYTES="1000000")
    announced = connect(site, head(site, f"POST /api/v1{site.dataset}/runs", **{"Content-Length": 10**10}))
    assert announced.recv(12) == b"HTTP/1.1 413"
    for size, headers, status in [(2_000_000, {}, 413), (200_000, {"Authorization": "Bearer wrong"}, 401)] * 5:
        refused = site.api.post(f"{site.dataset}/runs", files={"file": bytes(size)}, headers=headers)
        assert (refused.status_code, refused.headers["Connection"]) == (status, "close")
        accepted = site.api.patch(site.dataset, json={"name": "English"})
        assert (accepted.status_code, accepted.headers["Connection"]) == (200, "keep-alive")
