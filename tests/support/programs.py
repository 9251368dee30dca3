"""Real servers, each on a free loopback port and in a folder of its own."""

import contextlib
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import boto3
import psutil
import psycopg
import pytest
import redis
import trustme


def missing(reason):
    (pytest.fail if os.environ.get("RANKBOARD_TESTS_NEED_PROGRAMS") else pytest.skip)(reason)


def find_program(*names):
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    for name in names:
        if path := shutil.which(name, path=os.pathsep.join(folders)):
            return path
    missing(f"{names[0]} is not installed")


def _own_ports():
    """Each pytest process has its own, below those that the system hands out, which anything may take at any time."""
    first = 20000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = list(range(first, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))
    random.Random().shuffle(ports)  # So that two test runs on one machine seldom meet.
    return iter(ports)


_PORTS = _own_ports()


def free_port():
    """Never the same one twice, since a server may be stopped, or not yet listen on the port that it was given."""
    for port in _PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    pytest.fail("no port is left")


def wait_for(condition, seconds=90, ignoring=()):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except ignoring:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self, *arguments):
        self.arguments = arguments

    def __enter__(self):
        self.port, self.folder = free_port(), tempfile.mkdtemp(prefix="rankboard-server-")
        self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        self.process.wait(30)


class Redis(Server):
    def start(self):
        command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self.arguments], cwd=self.folder, stdout=subprocess.DEVNULL)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        wait_for(self.client.ping, ignoring=redis.ConnectionError)


class TlsRedis(Server):
    """Its certificate is for `name`, from a CA of its own, whose file is `ca`."""

    def __init__(self, name):
        self.name = name

    def start(self):
        authority, self.ca, own = trustme.CA(), f"{self.folder}/ca.pem", f"{self.folder}/own.pem"
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert(self.name).private_key_and_cert_chain_pem.write_to_path(own)
        command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(self.port)]
        command += ["--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no", "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        self.url = f"rediss://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, ssl_cert_reqs="none")
        wait_for(self.client.ping, ignoring=redis.ConnectionError)


class Postgres(Server):
    stop_signal = signal.SIGINT  # Its fast shutdown, which does not wait for clients.

    def prepare(self):
        self.bin, self.databases = Path(find_program("initdb")).resolve().parent, 0
        self.options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        command = [
            self.bin / "initdb",
            "-D",
            "data",
            "-U",
            "rankboard",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        ]
        subprocess.run(command, check=True, **self.options)

    def start(self):
        command = [self.bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.process = subprocess.Popen(command, **self.options)
        wait_for(lambda: psycopg.connect(self.url("postgres")), ignoring=psycopg.OperationalError).close()

    def url(self, database):
        return f"postgres://rankboard@127.0.0.1:{self.port}/{database}"

    def new_database(self, name=None, options=""):
        self.databases += 1
        name = name or f"site{self.databases}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class S3(Server):
    """SeaweedFS, with made-up credentials. Clients are told not to look for any others."""

    stop_signal = signal.SIGKILL

    def prepare(self):
        keys = {"accessKey": "rankboard", "secretKey": "test-secret"}
        identity = {"name": "site", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        Path(self.folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        options = ports | {
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.config": "s3.json",
            "dir": ".",
            "volume.max": 20,
        }
        options |= {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 16,
        }
        options |= {"filer.localSocket": f"{self.folder}/filer.sock", "s3.localSocket": f"{self.folder}/s3.sock"}
        self.command = [find_program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        self.environment = {
            "RANKBOARD_S3_BUCKET": "rankboard",
            "RANKBOARD_S3_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd=self.folder, **quiet)
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)), ignoring=OSError).close()
        with mock.patch.dict(os.environ, self.environment):
            client = boto3.Session().client("s3", endpoint_url=self.environment["RANKBOARD_S3_ENDPOINT"])
            wait_for(
                lambda: client.list_buckets().get("Buckets") or client.create_bucket(Bucket="rankboard"),
                ignoring=client.exceptions.ClientError,
            )


class FussyGateway(ThreadingHTTPServer):
    """Stands in front of S3. It refuses checksums, as some stores do, and answers 503 while `is_failing`."""

    is_failing = False

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.s3_port, self.url = s3.port, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.is_failing or any("checksum" in name.lower() for name in self.headers):
            return self.send_error(503 if self.server.is_failing else 400)
        with contextlib.closing(HTTPConnection("127.0.0.1", self.server.s3_port)) as s3:
            s3.request(self.command, self.path, body, dict(self.headers))
            answer = s3.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in ({"Content-Length": len(content)} | dict(answer.getheaders())).items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *arguments):
        pass
