"""Prefect's and MLflow's own servers, with their UIs, on the embedded stores."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from filelock import Timeout

from fbetacut.errors import InputError
from fbetacut.io.home import Home
from fbetacut.registry.addresses import check_addresses
from fbetacut.registry.database import prepare_mlflow_store
from fbetacut.runtime.servers import prefect_main
from fbetacut.runtime.servers.processes import Child, claim_port
from fbetacut.runtime.servers.temporary import embedded_environment

_MODULE = [sys.executable, "-P", "-m"]
_HEALTH = {"prefect": "/api/health", "mlflow": "/health"}
# Storing each task state by itself is most of a server's work. It takes whole seconds only, which
# a command that waits for its own server would notice.
BATCHED_TASK_STATES = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}


@dataclass(frozen=True)
class Servers:
    children: list[Child]
    wait_until_ready: Callable[[], None]


@contextmanager
def embedded_servers(home: Home, ports: Mapping[str, int]) -> Iterator[Servers]:
    """Start those that `ports` names. Once they are ready, commands on this home use them."""
    check_addresses()
    with ExitStack() as running:
        if ports:
            _hold_home(home, running)
        addresses = {name: f"http://127.0.0.1:{_claim(name, ports)}" for name in ports}
        children = {
            name: running.enter_context(_STARTERS[name](home, address))
            for name, address in addresses.items()
        }
        if address := addresses.get("prefect"):
            os.environ.update(embedded_environment(home, address), PREFECT_UI_URL=address)

        def wait_until_ready() -> None:
            for name, child in children.items():
                child.wait_until_healthy(addresses[name] + _HEALTH[name])
            if addresses:
                home.announce(addresses)
                running.enter_context(home.lock("serving"))

        yield Servers([*children.values()], wait_until_ready)


def _hold_home(home: Home, running: ExitStack) -> None:
    try:
        running.enter_context(home.lock("up").acquire(timeout=0))
    except Timeout:
        raise InputError(
            f"`fbetacut up` is running on {home.path} already, at {home.ui_address('prefect')}. "
            "Stop it first; one `up` takes any number of --config files."
        ) from None


def _claim(name: str, ports: Mapping[str, int]) -> int:
    port = ports[name]
    if port and list(ports.values()).count(port) > 1:
        raise InputError(f"Both servers were given port {port}. Give each its own.")
    try:
        return claim_port(port)
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Stop what holds it, or "
            f"choose another with --{name}-port."
        ) from None


def _start_prefect(home: Home, address: str) -> Child:
    env = BATCHED_TASK_STATES | os.environ | embedded_environment(home, address)
    env |= {
        "PREFECT_UI_URL": address,
        "PREFECT_UI_API_URL": "/api",  # so that the UI also works through an SSH tunnel
        "PREFECT_UI_STATIC_DIRECTORY": str(home.prefect / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page that the user visits could start runs here.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
    }
    command = [*_MODULE, prefect_main.__name__, _port(address), "--lasting"]
    return Child("The Prefect server", command, env, home.logs / "prefect.log")


def _start_mlflow(home: Home, address: str) -> Child:
    prepare_mlflow_store(home)
    # Its job runner would start nine more processes, for features that we do not use.
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    app = ["mlflow", "server", "--workers", "1", "--backend-store-uri", home.mlflow_database]
    # A plain folder, so that commands can still write to it when the server is down.
    app += ["--no-serve-artifacts", "--default-artifact-root", home.artifacts.as_uri()]
    app += ["--uvicorn-opts", "--no-access-log", "--host", "127.0.0.1", "--port", _port(address)]
    return Child("The MLflow server", [*_MODULE, *app], env, home.logs / "mlflow.log")


def _port(address: str) -> str:
    return address.rpartition(":")[2]


_STARTERS = {"prefect": _start_prefect, "mlflow": _start_mlflow}
