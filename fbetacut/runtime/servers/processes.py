"""Child processes that log to a file and end with us."""

import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import httpx

from fbetacut.errors import ServiceError
from fbetacut.io.secrets import redact
from fbetacut.runtime.servers import supervisor

_START_SECONDS = 180
_MAX_LOG_BYTES = 10_000_000


class Child:
    def __init__(
        self, name: str, command: list[str], env: Mapping[str, str], log: Path, grace: float = 10
    ) -> None:
        self.name, self.log = name, log
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old"))
        with log.open("ab") as output:
            # In a session of its own, Ctrl-C reaches us alone and we choose the order of stopping.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, str(grace), *command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            last_lines = self.log.read_text(errors="replace").strip().splitlines()[-3:]
            ending = redact("\n".join(last_lines))
            raise ServiceError(f"{self.name} has stopped. Its log, {self.log}, ends:\n{ending}")

    def wait_until_healthy(self, url: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False, verify=False) as loopback:
            while time.monotonic() < deadline:
                self.check_alive()
                try:
                    if loopback.get(url).is_success:
                        return
                except httpx.TransportError:
                    pass
                time.sleep(0.05)
        raise ServiceError(f"{self.name} did not start in {_START_SECONDS} s; see {self.log}.")


def claim_port(port: int = 0) -> int:
    """A loopback port that is free just now: this one, or any for 0. Raises OSError if taken."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        return listener.getsockname()[1]
