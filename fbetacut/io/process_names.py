"""Name this process, so that another can tell later whether it has died."""

import os
import socket
import threading
import time
from pathlib import Path

import psutil

DIED = "Its process ended before it could record how."
_SUPERVISOR = "FBETACUT_SUPERVISOR"


def this_process() -> str:
    return f"{_machine()} {os.getpid()} {psutil.Process().create_time():.0f}"


def is_elsewhere(process: str) -> bool:
    return process.partition(" ")[0] != _machine()


def has_died(process: str) -> bool:
    """False where nobody here can know, as for a process on another machine."""
    if is_elsewhere(process):
        return False
    try:
        _, pid, started = process.split()
        found = psutil.Process(int(pid))
        # Start times are derived from the clock, which is adjusted now and then.
        is_another = abs(found.create_time() - float(started)) > 60
        return is_another or found.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except (ValueError, psutil.AccessDenied):
        return False


def supervise_children() -> None:
    os.environ[_SUPERVISOR] = this_process()


def end_with_supervisor() -> None:
    """A run whose `up` was killed has lost its servers, and nobody is left to stop it."""

    def watch(supervisor: str) -> None:
        while not has_died(supervisor):
            time.sleep(1)
        os._exit(1)

    if supervisor := os.environ.pop(_SUPERVISOR, None):
        threading.Thread(target=watch, args=[supervisor], daemon=True).start()


def _machine() -> str:
    """Containers can share a host name and still number their processes apart."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()}/{namespace.stat().st_ino if namespace.exists() else 0}"
