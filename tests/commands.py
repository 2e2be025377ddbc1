"""Run commands as a user does: in real processes, from a folder outside the checkout."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.forks import run_module

FBETACUT = [sys.executable, "-m", "fbetacut"]


def eventually(condition, seconds=180, pause=0.3):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} s"
        time.sleep(pause)
    return value


def dead_process():
    script = "from fbetacut.io.process_names import this_process; print(this_process())"
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def new_user(folder):
    """An environment with an empty home, and no server."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PREFECT_")}
    return inherited | {
        "FBETACUT_HOME": str(folder / "my home"),
        "PREFECT_HOME": str(folder / "users-prefect"),
    }


def run_command(*arguments, folder, env=None, status=0, forked=False):
    """Under --json, the result has the parsed object as `json`.

    `forked` spares the imports. It does not suit a command that starts a Prefect server.
    """
    words = [*map(str, arguments)]
    if forked:
        done = run_module("fbetacut", words, folder, env)
    else:
        options = {"capture_output": True, "text": True, "timeout": 600}
        done = subprocess.run([*FBETACUT, *words], cwd=folder, env=env, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    if "--json" in arguments:
        done.json = json.loads(done.stdout)
    return done


@contextmanager
def serving(*arguments, folder, env):
    """`fbetacut up` on free ports, with the addresses that it printed."""
    log = folder / "up.log"
    command = [*FBETACUT, "up", "--prefect-port", "0", "--mlflow-port", "0", *map(str, arguments)]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    try:
        eventually(lambda: "Ready." in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        [prefect] = re.findall(r"Prefect: (\S+)", log.read_text())
        process.prefect, process.log = Prefect(prefect), log
        process.tables = re.findall(r"MLflow:  (\S+)", log.read_text())
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(120)


class Prefect:
    """A Prefect server's REST API."""

    def __init__(self, address, auth=None):
        self.address, self.auth = address, auth

    def call(self, method, path, body=None):
        url = f"{self.address}/api/{path}"
        response = httpx.request(method, url, json=body, auth=self.auth, timeout=90)
        return response.json() if response.raise_for_status().content else None

    def deployment(self, name):
        return self.call("GET", f"deployments/name/{name}")

    def start(self, name, **parameters):
        path = f"deployments/{self.deployment(name)['id']}/create_flow_run"
        return self.call("POST", path, {"parameters": parameters})["id"]

    def submit_at_once(self, name, times):
        """The statuses that four clients get, with no retry. These runs never fall due."""
        url = f"{self.address}/api/deployments/{self.deployment(name)['id']}/create_flow_run"
        never = {
            "state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2200-01-01T00:00Z"}}
        }
        with httpx.Client(timeout=90) as client, ThreadPoolExecutor(4) as clients:
            answers = clients.map(lambda _: client.post(url, json=never), range(times))
            return Counter(answer.status_code for answer in answers)

    def run(self, run_id):
        return self.call("GET", f"flow_runs/{run_id}")

    def ending(self, run_id):
        """The run's last state, once it has one."""
        ends = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        eventually(lambda: self.run(run_id)["state_type"] in ends, 300)
        return self.run(run_id)["state"]

    def runs_of(self, name):
        wanted = {"deployments": {"id": {"any_": [self.deployment(name)["id"]]}}}
        return self.call("POST", "flow_runs/filter", wanted)
