"""A real site, started by the same command that users type."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil

from tests.support.programs import free_port, wait_for

RANKBOARD = str(Path(sys.executable).with_name("rankboard"))
ADD_ADMIN = """
from leaderboard.accounts.models import SYSTEM, User
from leaderboard.accounts.services import add_user, issue_token
print(add_user(SYSTEM, "admin", admin=True), issue_token(SYSTEM, User.objects.get(username="admin")))
"""
QUICK_TO_START = {"RANKBOARD_WEB_PROCESSES": "1", "RANKBOARD_WORKER_PROCESSES": "1"}


class LiveSite:
    def __init__(self, folder, *options, program=RANKBOARD, **environment):
        self.program = program
        self.folder, self.options, self.port = folder, options, free_port()
        self.url, self.log_path = f"http://127.0.0.1:{self.port}", folder / "log.txt"
        self.environment = (
            os.environ
            | {"PATH": f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"}
            | {"RANKBOARD_DATA_DIR": str(folder / "data")}
            | environment
        )
        self.processes, self.browser = [], None
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)

    def __enter__(self):
        self.start()
        self.add_admin()
        return self

    def add_admin(self):
        """In one process, since `adduser` and `token` would each take seconds to start."""
        self.password, token = self.command("manage", "shell", "-c", ADD_ADMIN).split()[-2:]
        headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)

    def signed_in(self):
        """A client with the admin's session."""
        if self.browser is None:
            self.browser = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
            self.browser.get("/accounts/login/")
            self.post_form("/accounts/login/", login="admin", password=self.password)
        return self.browser

    def post_form(self, path, **data):
        response = self.signed_in().post(path, data=data | {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]})
        assert response.status_code == 302

    def __exit__(self, *error):
        self.kill()
        print(self.log)

    @property
    def log(self):
        return self.log_path.read_text()

    def spawn(self, *arguments, **environment):
        with self.log_path.open("a") as log:
            options = {"stdout": log, "stderr": log, "cwd": self.folder, "start_new_session": True}
            self.processes.append(
                subprocess.Popen([self.program, *arguments], env=self.environment | environment, **options)
            )
        return self.processes[-1]

    def start(self):
        self.server = self.spawn("serve", "--port", str(self.port), *self.options)

        def is_up():
            assert self.server.poll() is None, self.log
            return self.http.get("/healthz").status_code == 200

        wait_for(is_up, ignoring=httpx.TransportError)

    def kill(self):
        while self.processes:
            process = self.processes.pop()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def command(self, *arguments):
        result = subprocess.run(
            [self.program, *arguments], env=self.environment, cwd=self.folder, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def worker(self):
        return wait_for(
            lambda: [p for p in psutil.Process(self.server.pid).children() if "worker" in p.cmdline()],
            ignoring=psutil.Error,
        )[0]

    def add_dataset(self, task, judgments, slug="en", files=None, **settings):
        assert self.api.post("/tasks", json={"slug": task, "name": task, **settings}).status_code == 201
        response = self.api.post(
            f"/tasks/{task}/datasets", data={"slug": slug}, files={"judgments": judgments, **(files or {})}
        )
        assert response.status_code == 202
        return f"/tasks/{task}/datasets/{slug}"

    def add_run(self, dataset, system, content):
        response = self.api.post(f"{dataset}/runs", data={"system": system}, files={"file": (f"{system}.txt", content)})
        assert response.status_code == 202, response.text
        return f"/runs/{response.json()['id']}"

    def reaches(self, path, *statuses):
        return wait_for(lambda: (found := self.api.get(path).json()).get("status") in statuses and found)

    def ended(self, path):
        return self.reaches(path, "done", "failed")
