"""Servers that a test can kill, freeze and bring back on the same port and data."""

import os
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fbetacut.io.home import Home
from fbetacut.runtime.servers import prefect_main
from fbetacut.runtime.servers.processes import Child, claim_port
from fbetacut.runtime.servers.temporary import embedded_environment
from tests.commands import eventually
from tests.services import answers, new_postgres


class Server:
    def __init__(self, command, env, log, url, health=None):
        self.url, self._health, self._child = url, health, None
        self._arguments = command, env, log

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._child = Child("The server", *self._arguments, grace=0)
        if self._health:
            self._child.wait_until_healthy(self._health)
        else:
            eventually(lambda: self._child.check_alive() or answers(self.url))

    def kill(self):
        if self._child:
            family = self._signal(signal.SIGKILL)
            self._child.__exit__()
            psutil.wait_procs(family, 5)
            self._child = None

    def freeze(self):
        """It takes connections and never answers, as behind a broken network."""
        self._signal(signal.SIGSTOP)

    def mend(self):
        self._signal(signal.SIGCONT) if self._child else self.start()

    def _signal(self, number):
        family = psutil.Process(self._child.pid).children(recursive=True)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family


def mlflow_server(folder, database=None):
    """It serves the artifacts too, as a server of a team does."""
    url = f"http://127.0.0.1:{(port := claim_port())}"
    command = ["mlflow", "server", "--workers", "1", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", database or f"sqlite:///{folder}/mlflow.db"]
    command += ["--artifacts-destination", str(folder / "artifacts")]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return Server(command, env, folder / "mlflow.log", url, f"{url}/health")


def prefect_server(folder, database=None):
    url = f"http://127.0.0.1:{(port := claim_port())}"
    env = os.environ | embedded_environment(Home(folder / "home").create(), url)
    env |= {"PREFECT_SERVER_UI_ENABLED": "false", "PREFECT_API_BLOCKS_REGISTER_ON_START": "false"}
    if database:
        env["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = database
    command = [sys.executable, "-m", prefect_main.__name__, str(port)]
    return Server(command, env, folder / "prefect.log", f"{url}/api", f"{url}/api/health")


@contextmanager
def postgres_server():
    with TemporaryDirectory() as scratch:
        command, url = new_postgres(Path(scratch))
        with Server(command, os.environ, Path(scratch, "log"), url) as server:
            yield server
