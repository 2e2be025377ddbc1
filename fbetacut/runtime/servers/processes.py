"""Child processes that log to a file and end with us."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

import httpx

from fbetacut.errors import ServiceError
from fbetacut.io.secrets import redact
from fbetacut.runtime.servers import supervisor

_START_SECONDS = 180
_GRACE_SECONDS = 10
_MAX_LOG_BYTES = 10_000_000


class Server(ABC):
    def __init__(self, name: str, log: Path) -> None:
        self.name, self.log = name, log
        if log.exists() and log.stat().st_size > _MAX_LOG_BYTES:
            log.replace(log.with_suffix(".old"))

    def __enter__(self) -> Self:
        return self

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @abstractmethod
    def _has_ended(self) -> bool: ...

    def check_alive(self) -> None:
        if self._has_ended():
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


class Child(Server):
    def __init__(
        self,
        name: str,
        command: list[str],
        env: Mapping[str, str],
        log: Path,
        grace: float = _GRACE_SECONDS,
    ) -> None:
        super().__init__(name, log)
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

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def _has_ended(self) -> bool:
        return self._process.poll() is not None


class Fork(Server):
    """A copy of this process, which need not import again what this one has.

    No other thread may be at work when it is made, since the copy inherits their locks.
    """

    def __init__(self, name: str, serve: Callable[[], None], log: Path) -> None:
        super().__init__(name, log)
        with log.open("ab") as output:
            self._process = multiprocessing.get_context("fork").Process(
                target=_serve_for_parent, args=(serve, output.fileno()), daemon=True
            )
            self._process.start()

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.join(_GRACE_SECONDS)
        self._process.kill()
        self._process.join()

    def _has_ended(self) -> bool:
        return not self._process.is_alive()


def _serve_for_parent(serve: Callable[[], None], log: int) -> None:
    def end_with_parent() -> None:
        """This waits on a pipe, which closes however the parent ends."""
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    os.setsid()  # as for a `Child`
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for stream in (1, 2):
        os.dup2(log, stream)
    threading.Thread(target=end_with_parent, daemon=True).start()
    serve()


def claim_port(port: int = 0) -> int:
    """A loopback port that is free just now: this one, or any for 0. Raises OSError if taken."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        return listener.getsockname()[1]
