"""Find the Prefect server to record to, or run one on the embedded store for a single command.

Prefect reads its settings when it is imported, so nothing here imports it at module level.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from uuid import UUID

from fbetacut.io.home import Home, sqlite_url
from fbetacut.registry.addresses import loopback_without_proxy
from fbetacut.runtime.importing import import_quickly
from fbetacut.runtime.servers import prefect_main
from fbetacut.runtime.servers.processes import Child, Fork, Server, claim_port

_DRAIN_SECONDS = 10
_FOR_ONE_COMMAND = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    # Or it would import every plugin, such as Dask, to see whether their blocks have changed.
    "PREFECT_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}
# What both a command and its server import.
_SHARED = (
    *("prefect.flow_engine", "fastapi", "pydantic.v1", "cryptography.fernet"),
    *("sqlalchemy.orm", "sqlalchemy.dialects.sqlite", "alembic.script"),
)

# Filled by the tasks, so that the server is not stopped before it has stored them.
started_task_runs: list[UUID] = []


def users_api_url() -> str | None:
    """The server named by the environment, or by Prefect's profile or project files."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    prefect_home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    profiles = os.environ.get("PREFECT_PROFILES_PATH", prefect_home / "profiles.toml")
    files = map(Path, (profiles, ".env", "prefect.toml", "pyproject.toml"))
    texts = [file.name.encode() + file.read_bytes().lower() for file in files if file.is_file()]
    if not any(b"prefect" in text and b"api" in text and b"url" in text for text in texts):
        return None
    # Only Prefect knows which of these files wins; asking costs a second, hence the look above.
    ask = "from prefect.settings import get_current_settings as s; print(s().api.url or '')"
    answer = subprocess.run([sys.executable, "-P", "-c", ask], capture_output=True, text=True)
    return answer.stdout.strip() or None


def ui_address() -> str:
    from prefect.settings import get_current_settings

    return str(get_current_settings().ui_url).rstrip("/")


def embedded_environment(home: Home, address: str) -> dict[str, str]:
    """For a server on the embedded store, and for its clients."""
    database = sqlite_url(home.prefect / "prefect.db", "sqlite+aiosqlite")
    return {
        "PREFECT_HOME": str(home.prefect),
        "PREFECT_PROFILES_PATH": str(home.prefect / "profiles.toml"),
        "PREFECT_PROFILE": "ephemeral",
        "PREFECT_API_URL": f"{address}/api",
        "PREFECT_API_KEY": "",
        "PREFECT_UI_URL": home.ui_address("prefect"),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": database,
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_API_DATABASE_MIGRATE_ON_START": "false",
        **loopback_without_proxy(),
    }


@contextmanager
def temporary_server(home: Home) -> Iterator[Callable[[], None]]:
    """Start a server, point this process at it, and yield a function that waits for it.

    Prefect's own temporary server starts only after our imports, and is stopped before it has
    stored the last task runs. This one starts beside most of them and waits for those.
    """
    port = claim_port()
    address = f"http://127.0.0.1:{port}"
    os.environ.update(embedded_environment(home, address) | _FOR_ONE_COMMAND)
    with ExitStack() as running:
        server = running.enter_context(_start(port, home.logs / "prefect.log"))

        def wait() -> None:
            server.wait_until_healthy(f"{address}/api/health")
            running.callback(_wait_for_task_runs)

        yield wait


def _start(port: int, log: Path) -> Server:
    name = "The embedded Prefect server"
    # macOS's own libraries do not survive a fork, and a loaded Prefect has read other settings.
    if sys.platform != "linux" or "prefect" in sys.modules:
        command = [sys.executable, "-P", "-m", prefect_main.__name__, str(port)]
        return Child(name, command, os.environ, log)
    for module in _SHARED:
        import_quickly(module)
    return Fork(name, partial(prefect_main.serve, port), log)


def _wait_for_task_runs() -> None:
    """Task states travel as events, so they reach the database after their flow has returned."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId

    from fbetacut.runtime.prefect_client import limited_waits, send_pending

    send_pending(_DRAIN_SECONDS)
    deadline, pending = time.monotonic() + _DRAIN_SECONDS, list(started_task_runs)
    with limited_waits(), get_client(sync_client=True) as client:
        while pending and time.monotonic() < deadline:
            page = TaskRunFilter(id=TaskRunFilterId(any_=pending[-200:]))
            runs = client.read_task_runs(task_run_filter=page)
            stored = {run.id for run in runs if run.state and run.state.is_final()}
            pending = [run_id for run_id in pending if run_id not in stored]
            time.sleep(0.05 if pending else 0)
