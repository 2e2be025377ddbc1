"""The served model beside one that does nothing, each under MLflow's server, one row a request."""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from mlflow.models import Model

from benchmarks.scale import idle_model, tables
from benchmarks.scale.timing import Line
from fbetacut import FScoreClassifier
from fbetacut.core.features.labels import Classes
from fbetacut.core.probability.reasons import Background
from fbetacut.registry.pyfunc import save_model
from fbetacut.registry.saved_model import SavedModel
from fbetacut.runtime.servers.processes import Child, claim_port

CLIENTS, REQUESTS, ROUNDS = 8, 240, 11


def served() -> Iterator[Line]:
    features, labels, pool = tables.adult_frames(REQUESTS)
    rule = FScoreClassifier(n_jobs=1, random_state=0).fit(features, labels).rule_
    records = json.loads(pool.to_json(orient="records"))
    bodies = [json.dumps({"dataframe_records": [row]}).encode() for row in records]
    with TemporaryDirectory() as folder, ExitStack() as running:
        models = [Path(folder, "ours"), Path(folder, "idle")]
        save_model(SavedModel(rule, Classes("1", "0"), {}, Background([]), {}), str(models[0]))
        _copy_as_idle(*models)
        servers = [_serve(model, running) for model in models]
        for server, port in servers:
            server.wait_until_healthy(f"http://127.0.0.1:{port}/ping")
        rounds = [[_turn(*server, bodies) for server in servers] for _ in range(ROUNDS)]
    (ours, our_cpu), (idle, idle_cpu) = np.median(rounds, axis=0)
    # Within a round, where both servers meet the same load.
    rate, cpu = np.median([np.divide(*turns) for turns in rounds], axis=0)
    yield Line(
        f"The served model, one row of Adult a request, {CLIENTS} clients",
        f"{ours:,.0f} a second, {our_cpu:.2f} ms of CPU each",
        f"A model that does nothing: {idle:,.0f} a second, {idle_cpu:.2f} ms",
        f"{rate:.2f} of the rate; {cpu:.2f}× the CPU",
        "0.8 of the rate",
        bool(rate >= 0.8),
    )


def _copy_as_idle(model: Path, copy: Path) -> None:
    """The same signature and example, with another loader."""
    described = Model.load(shutil.copytree(model, copy))
    described.flavors["python_function"]["loader_module"] = idle_model.__name__
    described.save(copy / "MLmodel")


def _serve(model: Path, running: ExitStack) -> tuple[Child, int]:
    command = ["mlflow", "models", "serve", "-m", str(model), "--env-manager", "local"]
    env = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "MLFLOW_TRACKING_URI": f"sqlite:///{model}.db",
    }
    port, log = claim_port(), model.with_suffix(".log")
    return running.enter_context(Child(model.name, [*command, "-p", str(port)], env, log)), port


def _turn(server: Child, port: int, bodies: list[bytes]) -> tuple[float, float]:
    """Requests a second, and the server's CPU milliseconds for each."""

    def client(first: int) -> None:
        # The plainest client, since a slower one would hide the difference between the servers.
        with closing(HTTPConnection("127.0.0.1", port)) as http:
            for body in bodies[first::CLIENTS]:
                http.request("POST", "/invocations", body, {"Content-Type": "application/json"})
                if b'"flag"' not in (answer := http.getresponse().read()):
                    raise RuntimeError(f"The model {server.name!r} answered {answer!r}.")

    processes = psutil.Process(server.pid).children(recursive=True)
    before, start = _cpu_seconds(processes), time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        [*clients.map(client, range(CLIENTS))]
    rate = len(bodies) / (time.perf_counter() - start)
    return rate, (_cpu_seconds(processes) - before) / len(bodies) * 1e3


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
