"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import socket
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from secrets import token_hex

import pytest

from fbetacut.runtime.servers.processes import Child
from tests.services import program

READER = "reader"  # a key with the same secret, which may not write
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


@dataclass(frozen=True)
class S3:
    endpoint: str
    key: str
    secret: str

    @property
    def client(self):
        import s3fs

        return s3fs.S3FileSystem(
            key=self.key, secret=self.secret, endpoint_url=self.endpoint, use_listings_cache=False
        )


def new_seaweedfs(folder, address="127.0.0.1", seen_as=None):
    """The command that serves a new store in this folder, the store, and all its ports.

    `seen_as` is the folder's path for the server, if that has other mounts than we do.
    """
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS]
        ports = {name: each.getsockname()[1] for name, each in zip(_PORTS, listeners, strict=True)}
    server = S3(f"http://{address}:{ports['s3.port']}", "tester", token_hex(12))
    credentials = [{"accessKey": server.key, "secretKey": server.secret}]
    identity = {"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    reading = [{"accessKey": READER, "secretKey": server.secret}]
    reader = {"name": READER, "credentials": reading, "actions": ["Read", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity, reader]}))
    options = ports | {
        "dir": seen_as or folder,
        "ip": address,
        "ip.bind": address,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.minFreeSpace": "50MiB",
        "volume.preStopSeconds": 0,
        "s3": "true",
        "s3.config": Path(seen_as or folder, "s3.json"),
        "s3.port.iceberg": 0,
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    return [str(program("weed")), "server", *flags], server, ports


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    command, server, ports = new_seaweedfs(folder := tmp_path_factory.mktemp("s3"))
    with Child("SeaweedFS", command, os.environ, folder / "log", grace=1) as child:
        child.wait_until_healthy(f"{server.endpoint}/healthz")
        make_bucket(server)
        yield server
    for port in ports.values():  # it is stopped before it has tidied up
        for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            leftover.unlink()


@pytest.fixture
def s3(seaweedfs, monkeypatch):
    """Named for each test: a module that restores the environment would undo a session's change."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweedfs.endpoint)
    return seaweedfs


@pytest.fixture
def bucket(s3, monkeypatch):
    """An empty prefix, with the credentials in the environment."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    return f"s3://tests/{token_hex(4)}"


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def relay(s3, bucket):
    """Before the store. `fault(request)` may give a status, "reset", "stall" or "cut"."""

    class Relay(BaseHTTPRequestHandler):
        fault = staticmethod(lambda request: None)

        def do_GET(self):
            if (fault := self.fault(self)) == "stall":
                self.rfile.read(1)  # until the client gives up
            if fault in ("reset", "stall"):
                return
            if isinstance(fault, int):
                self.send_response(fault)
                self.send_header("Content-Length", "0")
                self.send_header("Connection", "close")
                self.end_headers()
                return
            store = HTTPConnection(s3.endpoint.removeprefix("http://"))
            store.request(self.command, self.path, headers=dict(self.headers))
            body = (answer := store.getresponse()).read()
            self.send_response_only(answer.status)
            headers = dict(answer.getheaders()) | {"Connection": "close"}
            headers.pop("Transfer-Encoding", None)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
            store.close()

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with serving(Relay) as Relay.url:
        yield Relay


def make_bucket(server):
    """The gateway answers a moment before there is a volume to write to."""
    deadline = time.monotonic() + 60
    while True:
        try:
            server.client.makedirs("tests", exist_ok=True)
            return server.client.pipe("tests/ready", b"yes")
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
