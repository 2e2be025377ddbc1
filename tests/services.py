"""Programs that not every machine has. Their tests skip without them, but never in CI."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import psycopg
import pytest

from fbetacut.stores.processes import Child, claim_port


def program(*names, folders=()):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return Path(found)


def eventually(condition, seconds=180):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(0.3)
    return value


@pytest.fixture(scope="session")
def postgres():
    """The address, with password, of the superuser of a new PostgreSQL on loopback."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = program("initdb", folders=debian)
    # PostgreSQL refuses to run as root.
    drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    unprivileged = drop if os.geteuid() == 0 else []
    password, port = token_hex(12), claim_port()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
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
        url = f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"
        with Child("PostgreSQL", command, os.environ, folder / "log", grace=2) as child:
            eventually(lambda: child.check_alive() or _answers(url))
            yield url


def _answers(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True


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
        yield tab
        browser.close()
