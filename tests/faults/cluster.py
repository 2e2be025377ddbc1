"""S3, Prefect and MLflow, a Dask scheduler, its workers and a user, each on a separate host."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx
import pandas as pd

from fbetacut.cli.main import QUIET_ENVIRONMENT
from tests.commands import FBETACUT, Prefect, eventually
from tests.faults import worker_writes
from tests.faults.hosts import FOLDER, private_network
from tests.object_store import make_bucket, new_seaweedfs
from tests.services import program

_INHERITED = ("PATH", "PYTHONPATH", "LANG", "OMP_NUM_THREADS", "AWS_EC2_METADATA_DISABLED")


class Cluster:
    """Set up as the guide to large tables says. Only the user is told of Prefect and MLflow."""

    def __init__(self, network):
        self._network, self._numbers, self.workers = network, count(1), []
        servers, at = network.servers, network.servers.address
        weed, self.s3, _ = new_seaweedfs(servers.file("."), at, seen_as=FOLDER)
        self.prefect, mlflow = Prefect(f"http://{at}:4200"), f"http://{at}:5000"
        self.keys = {"AWS_ACCESS_KEY_ID": self.s3.key, "AWS_SECRET_ACCESS_KEY": self.s3.secret}
        # On every host, so that none ever asks for AWS itself.
        network.env |= {"AWS_ENDPOINT_URL": self.s3.endpoint}
        servers.start(*weed)
        servers.start("prefect", "server", "start", "--host", at, "--no-ui")
        quick = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        servers.start("mlflow", "server", "--host", at, "--workers", 1, env=quick)

        scheduler = network.add("scheduler")
        self.address = f"tcp://{scheduler.address}:8786"
        scheduler.start("dask", "scheduler", *_listening(scheduler), "--port", 8786)
        self.scheduler, self.user = scheduler, network.add("user")
        api = f"{self.prefect.address}/api"
        self.env = self.keys | {"PREFECT_API_URL": api, "MLFLOW_TRACKING_URI": mlflow}
        for url in (f"{self.s3.endpoint}/healthz", f"{api}/health", f"{mlflow}/health"):
            eventually(lambda url=url: self.ask(_answers, url))
        self.ask(make_bucket, self.s3)

    def ask(self, function, *arguments):
        return self._network.servers.call(function, *arguments)

    def with_workers(self, number):
        """Each has a nanny, and has written nothing yet."""
        for worker in self.workers[number:]:
            self.kill(worker)
        while len(self.workers) < number:
            self.add_worker(self.keys)
        for worker in self.workers:
            worker_writes.reset(worker)
        return self.wait_for_workers()

    def add_worker(self, env):
        self.workers.append(host := self._network.add(f"worker{next(self._numbers)}"))
        worker_writes.reset(host)
        options = ["--nthreads", 1, "--preload", worker_writes.__name__]
        host.start("dask", "worker", self.address, *_listening(host), *options, env=env)
        return host

    def kill(self, worker):
        worker.kill()
        self.workers.remove(worker)

    def wait_for_workers(self):
        wanted = sorted(worker.address for worker in self.workers)
        eventually(lambda: self.ask(_worker_hosts, self.address) == wanted)
        return self

    def start(self, *arguments, env=None):
        """The user's command. In `env`, None takes a variable away."""
        env = {name: value for name, value in (self.env | (env or {})).items() if value}
        return Command(self.user, arguments, env)

    def upload(self, content, address):
        self.ask(_use_store, self.s3, "pipe", address, content)

    def files(self, address):
        return self.ask(_use_store, self.s3, "find", address)

    def read(self, address):
        return self.ask(_read_parquet, self.s3, address)

    def task_runs(self):
        """Those of the latest flow run."""
        newest = {"sort": "EXPECTED_START_TIME_DESC", "limit": 1}
        [flow] = self.ask(self.prefect.call, "POST", "flow_runs/filter", newest)
        of_flow = {"flow_runs": {"id": {"any_": [flow["id"]]}}}
        return self.ask(self.prefect.call, "POST", "task_runs/filter", of_flow)

    def save_secret(self, name, value):
        self.user.call(_save_secret, self.env["PREFECT_API_URL"], name, value)


class Command:
    def __init__(self, host, arguments, env):
        self._log = host.file("/tmp/errors")
        with self._log.open("w") as errors:
            streams = {"stdout": subprocess.PIPE, "stderr": errors}
            self._process = host.start(*FBETACUT, *arguments, "--json", env=env, **streams)

    def wait_for(self, condition):
        def has_come():
            assert self._process.poll() is None, self._log.read_text()
            return condition()

        eventually(has_come, pause=0.05)

    def finish(self, status=0):
        output, _ = self._process.communicate(timeout=600)
        self.errors = self._log.read_text()
        print(self.errors)
        assert self._process.returncode == status, self.errors
        assert "Traceback" not in self.errors
        assert "FBETACUT_DEBUG" not in self.errors  # an error without words of ours
        self.json = json.loads(output)
        return self


@contextmanager
def open_cluster():
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    env |= QUIET_ENVIRONMENT | {"HF_HUB_OFFLINE": "1"}
    installed = [Path(__file__).parents[2], sys.prefix, sys.base_prefix, program("weed").parent]
    with private_network(env, map(Path, installed)) as network:
        yield Cluster(network)


def _listening(host):
    return ["--host", host.address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False


def _use_store(s3, method, *arguments):
    return getattr(s3.client, method)(*arguments)


def _read_parquet(s3, address):
    return pd.read_parquet(address.removeprefix("s3://"), filesystem=s3.client)


def _save_secret(api, name, value):
    from prefect.blocks.system import Secret
    from prefect.settings import temporary_settings

    with temporary_settings({"api.url": api}):
        Secret(value=value).save(name)


def _worker_hosts(scheduler):
    from distributed import Client

    with Client(scheduler, timeout=120) as client:
        return sorted(each["host"] for each in client.scheduler_info()["workers"].values())
