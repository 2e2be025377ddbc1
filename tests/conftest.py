"""Real stores for the tests: one Prefect server and one MLflow database for each pytest process."""

import os
import runpy
import signal
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

import pytest
from hypothesis import settings
from sqlalchemy import Engine, event

from fbetacut.cli.main import QUIET_ENVIRONMENT
from fbetacut.io.home import Home
from fbetacut.runtime.servers.embedded import BATCHED_TASK_STATES
from fbetacut.runtime.servers.temporary import temporary_server
from tests.commands import new_user, run_command

ROOT = Path(__file__).parents[1]
STARTUP = ROOT / "tests/startup"
HIDDEN = ("PREFECT_", "MLFLOW_", "AWS_", "FSSPEC_", "FBETACUT_HOME", "FBETACUT_WEBHOOK")
pytest_plugins = ["tests.services", "tests.database", "tests.object_store", "tests.pools"]

runpy.run_path(STARTUP / "sitecustomize.py")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@event.listens_for(Engine, "do_connect")
def connect_without_syncing(dialect, _, arguments, options):
    """Each of MLflow's many commits would wait for the disk, which only a power cut needs."""
    if dialect.name != "sqlite" or "mlflow.db" not in arguments[0]:
        return None
    connection = dialect.connect(*arguments, **options)
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def pytest_configure(config):
    """Before Prefect or MLflow is imported, so that no test can reach a developer's own stores."""
    # A shell's background job ignores Ctrl-C, and so would every command that a test starts.
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)
    config.add_cleanup(scratch.cleanup)
    # Held and never listening: an S3 client without a store is refused here, not sent to AWS.
    no_store = socket.socket()
    no_store.bind(("127.0.0.1", 0))
    config.add_cleanup(no_store.close)
    for name in list(os.environ):
        if name.startswith(HIDDEN):
            del os.environ[name]
    os.environ |= QUIET_ENVIRONMENT | {
        "OMP_NUM_THREADS": "1",  # the tests' processes already fill the cores
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{no_store.getsockname()[1]}",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FBETACUT_HOME": f"{scratch.name}/home",
        "PREFECT_HOME": f"{scratch.name}/prefect",
        "PYTHONPATH": f"{ROOT}{os.pathsep}{STARTUP}",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


def pytest_collection_modifyitems(items):
    for item in items:
        if {"prefect_server", "postgres", "seaweedfs", "page"} & set(item.fixturenames):
            item.add_marker(pytest.mark.servers)
    # The slow files first, so that no worker is left with one at the end.
    slow = {item.path for item in items if item.get_closest_marker("servers")}
    items.sort(key=lambda item: (item.path.parent.name != "deployment", item.path not in slow))


@pytest.fixture(scope="session")
def prefect_server():
    """Flows called in this process, and commands that it starts, record to this server."""
    from prefect import settings as prefect

    os.environ |= BATCHED_TASK_STATES  # as under `fbetacut up`
    with ExitStack() as server:
        wait = server.enter_context(temporary_server(Home.find().create()))
        chosen = {
            prefect.PREFECT_API_URL: os.environ["PREFECT_API_URL"],
            prefect.PREFECT_UI_URL: os.environ["PREFECT_UI_URL"],
        }
        with prefect.temporary_settings(chosen):
            wait()
            yield
            server.close()  # while Prefect still knows its address


@pytest.fixture(scope="module")
def blank_plots():
    """For files that train often on the usual table, and whose subject is not the report."""
    with patch("fbetacut.reports.plot_style.figure_png", return_value=b""):
        yield


@pytest.fixture
def model():
    """A name of its own keeps each test apart in the shared stores."""
    return f"m{uuid4().hex[:8]}"


@pytest.fixture
def environment(tmp_path):
    return new_user(tmp_path)


@pytest.fixture
def fbetacut(request, tmp_path):
    """On the shared Prefect server, a command is forked unless it has an environment of its own."""

    def run(*arguments, env=None, **options):
        forked = env is None and "prefect_server" in request.fixturenames
        return run_command(*arguments, folder=tmp_path, env=env, forked=forked, **options)

    return run
