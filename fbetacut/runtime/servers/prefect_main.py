"""Serve the home's Prefect database. This is the main module of the server's process."""

import asyncio
import gc
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock


def _migrate() -> None:
    """One server at a time. What an interrupted first attempt has left holds no run, and goes."""
    from alembic.util import CommandError
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings

    folder = Path(get_current_settings().home)
    database, unfinished = folder / "prefect.db", folder / "unfinished"
    migrated = folder / f"migrated-{version('prefect')}"
    with FileLock(folder / "lock"):
        if unfinished.exists() or not database.exists():
            unfinished.touch()
            for file in (migrated, *folder.glob("prefect.db*")):
                file.unlink(missing_ok=True)
        if not migrated.exists():
            try:
                asyncio.run(provide_database_interface().create_db())
            except CommandError as error:
                sys.exit(
                    f"{database} was written by a newer Prefect than {version('prefect')}. Run: "
                    f"pip install --upgrade prefect. It said: {error}"
                )
            migrated.touch()
            unfinished.unlink(missing_ok=True)


async def _has_automations(app: Any) -> bool:
    """Asked of its API, before it listens. Any answer but 0 leaves the services on."""
    import httpx

    transport = httpx.ASGITransport(app, raise_app_exceptions=False)
    async with httpx.AsyncClient(transport=transport) as client:
        return (await client.post("http://127.0.0.1/api/automations/count")).text != "0"


def serve(port: int, for_one_command: bool = True) -> None:
    gc.disable()  # importing builds millions of objects and frees none
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import temporary_settings

    from fbetacut.runtime.servers.emptied_fields import KeepEmptiedFields
    from fbetacut.runtime.servers.transactions import queue_transactions

    queue_transactions()
    app = KeepEmptiedFields(create_app(ephemeral=for_one_command))
    _migrate()
    # The services that run automations take a sixth of the time that a server needs to start.
    is_idle = for_one_command and not asyncio.run(_has_automations(app))
    unneeded: dict[Any, bool] = {"server.services.triggers.enabled": False} if is_idle else {}
    gc.freeze()
    gc.enable()
    level = "error" if for_one_command else "info"
    with temporary_settings(unneeded):
        uvicorn.run(app, host="127.0.0.1", port=port, log_level=level, access_log=False)


if __name__ == "__main__":
    serve(int(sys.argv[1]), for_one_command="--lasting" not in sys.argv)
