"""Programs that not every machine has. Their tests skip without them, but never in CI."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import psycopg
import pytest

from fbetacut.runtime.servers.processes import Child, claim_port
from tests.commands import eventually


def program(*names, folders=()):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return Path(found)


@pytest.fixture(scope="session")
def postgres():
    """The address, with password, of the superuser of a new PostgreSQL on loopback."""
    with TemporaryDirectory() as scratch:
        command, url = new_postgres(Path(scratch))
        with Child("PostgreSQL", command, os.environ, Path(scratch, "log"), grace=2) as child:
            eventually(lambda: child.check_alive() or answers(url))
            yield url


def new_postgres(folder):
    """The command that serves a new cluster in this folder, and its address."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = program("initdb", folders=debian)
    # PostgreSQL refuses to run as root.
    drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    unprivileged = drop if os.geteuid() == 0 else []
    password, port = token_hex(12), claim_port()
    (folder / "password").write_text(password)
    if unprivileged:
        shutil.chown(folder, "nobody")
    options = ["-U", "postgres", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N"]
    subprocess.run(
        [*unprivileged, initdb, "-D", "data", "--pwfile=password", *options],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    server = [initdb.with_name("postgres"), "-D", folder / "data", "-F", "-k", ""]
    command = [*unprivileged, *map(str, server), "-h", "127.0.0.1", "-p", str(port)]
    return command, f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"


def answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


@contextmanager
def chat():
    """Takes webhooks as Slack does: `texts` has what arrived, and `status` is the answer.

    Before that it gives those in `answers`, each a status with its headers.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.texts.append(body["text"])
            status, headers = server.answers.pop(0) if server.answers else (server.status, {})
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.status, server.answers = [], 200, []
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/{token_hex(8)}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def webhook(monkeypatch):
    with chat() as server:
        monkeypatch.setenv("FBETACUT_WEBHOOK_URL", server.url)
        yield server


@pytest.fixture
def page():
    """A page in a real Chromium that can reach nothing but loopback."""
    from playwright.sync_api import sync_playwright

    chromium = program("chromium", "chromium-browser", "google-chrome")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        tab = browser.new_page(viewport={"width": 1400, "height": 900})
        tab.set_default_timeout(90_000)
        # MLflow's side panel would have the server look for language models on this machine.
        tab.context.route("**/assistant/**", lambda route: route.abort())
        yield tab
        browser.close()
