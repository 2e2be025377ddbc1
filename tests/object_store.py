"""A real S3 server, SeaweedFS, on loopback."""

import json
import os
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

import pytest

from fbetacut.stores.processes import Child
from tests.services import program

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


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """No client can look beyond it: the developer's own AWS settings are hidden."""
    weed = str(program("weed"))
    folder = tmp_path_factory.mktemp("s3")
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in _PORTS]
        ports = {name: each.getsockname()[1] for name, each in zip(_PORTS, listeners, strict=True)}
    server = S3(f"http://127.0.0.1:{ports['s3.port']}", "tester", token_hex(12))
    credentials = [{"accessKey": server.key, "secretKey": server.secret}]
    identity = {"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 20,
        "volume.minFreeSpace": "50MiB",
        "volume.preStopSeconds": 0,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        with Child("SeaweedFS", command, os.environ, folder / "log", grace=1) as child:
            child.wait_until_healthy(f"{server.endpoint}/healthz")
            _make_bucket(server)
            yield server
    for port in ports.values():  # it is stopped before it has tidied up
        for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            leftover.unlink()


@pytest.fixture
def bucket(s3, monkeypatch):
    """An empty prefix, with the credentials in the environment."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    return f"s3://tests/{token_hex(4)}"


def _make_bucket(server):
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
