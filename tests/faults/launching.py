"""Run a command in a real process, and have a fault strike it at a chosen moment."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import psutil

from tests.commands import FBETACUT, eventually
from tests.faults.pauses import Pause
from tests.forks import FORKS, adopt

_NEW_USER_AND_MOUNTS = 0x10000000 | 0x00020000
_FILE_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")


@dataclass(frozen=True)
class Fault:
    """`moment` counts the command's effects: file changes, SQL writes and calls to Prefect.

    `pause_in` is where the process stops itself.
    `disk` puts the folder on a file system of its own: "read-only", or with that many free bytes.
    `plain` runs the command as a user does, with its own imports.
    """

    moment: int | None = None
    delay: float = 0
    signal: int = signal.SIGKILL
    pause_in: Pause | None = None
    disk: int | str | None = None
    plain: bool = False


class Command:
    def __init__(self, arguments, folder, env, fault):
        self._logs = folder.parent / f"command-{uuid4().hex[:8]}"
        self._logs.mkdir()
        (self._logs / "errors").touch()
        arguments = [*map(str, arguments), "--json"]
        self._process = FORKS.Process(target=_run, args=[arguments, folder, env, fault, self._logs])
        self._process.daemon = True
        self._process.start()
        self.pid = self._process.pid

    def wait_for_pause(self):
        def is_paused():
            assert self._process.is_alive(), self.errors
            return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED

        eventually(is_paused, pause=0.05)

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)

    def finish(self, *statuses):
        self._process.join(600)
        self.status = self._process.exitcode
        if self.status is None:
            self._process.kill()
        assert self.status in (statuses or [0]), f"status {self.status}\n{self.errors}"
        assert "Traceback" not in self.errors, self.errors
        assert "FBETACUT_DEBUG" not in self.errors, self.errors  # an error without words of ours
        return self

    @property
    def errors(self):
        return (self._logs / "errors").read_text()

    @property
    def json(self):
        return json.loads((self._logs / "output").read_text())

    @property
    def moments(self):
        return int((self._logs / "moments").read_text())


def can_mount():
    trial = ["unshare", "-rm", "mount", "-t", "tmpfs", "trial", "/tmp"]
    return shutil.which("unshare") and not subprocess.run(trial, capture_output=True).returncode


def _run(arguments, folder, env, fault, logs):
    adopt(env, logs)
    if fault.disk is None:
        _run_in(folder, arguments, fault, logs)
        return
    outside = _mount(folder, fault.disk, logs)
    try:
        if fault.plain:
            sys.exit(subprocess.call([*FBETACUT, *arguments], cwd=folder))
        _run_in(folder, arguments, fault, logs)
    finally:  # the file system ends with this process
        if fault.disk != "read-only":
            for entry in outside.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(folder, outside, dirs_exist_ok=True)


def _run_in(folder, arguments, fault, logs):
    os.chdir(folder)
    if fault.plain:
        os.execv(sys.executable, [*FBETACUT, *arguments])
    from fbetacut.cli.main import main

    if fault.pause_in:
        fault.pause_in.install()
    moments = _Moments(fault, str(folder))
    sys.argv = ["fbetacut", *arguments]
    try:
        main()
    finally:
        (logs / "moments").write_text(str(moments.count))
        if fault.moment is not None and fault.signal == signal.SIGKILL:
            moments.strike()  # a delayed one must not miss


class _Moments:
    def __init__(self, fault, folder):
        import httpx
        from sqlalchemy import Engine, event

        self.count, self._fault, self._folder = 0, fault, folder
        sys.addaudithook(self._on_file)
        event.listen(Engine, "after_cursor_execute", self._on_statement)
        send = httpx.Client.send

        def counted_send(*arguments, **options):
            response = send(*arguments, **options)
            if threading.current_thread() is threading.main_thread():
                self._pass()
            return response

        httpx.Client.send = counted_send

    def strike(self):
        os.kill(os.getpid(), self._fault.signal)

    def _on_file(self, name, details):
        is_change = name in _FILE_CHANGES or (name == "open" and details[2] & os.O_CREAT)
        if is_change and os.path.abspath(str(details[0])).startswith(self._folder):  # noqa: PTH100
            self._pass()

    def _on_statement(self, _, __, statement, *___):
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER")):
            self._pass()

    def _pass(self):
        self.count += 1
        if self.count == self._fault.moment:
            if self._fault.delay:
                threading.Timer(self._fault.delay, self.strike).start()
            else:
                self.strike()


def _mount(folder, disk, logs):
    """In a namespace that no other process sees. Returns where the real folder now is."""
    user, group = os.geteuid(), os.getegid()
    assert ctypes.CDLL(None).unshare(_NEW_USER_AND_MOUNTS) == 0
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {user} 1")
    Path("/proc/self/gid_map").write_text(f"0 {group} 1")

    def mount(*options):
        subprocess.run(["mount", *options], check=True)

    (outside := logs / "outside").mkdir()
    mount("--bind", folder, outside)
    if disk == "read-only":  # permissions would not stop root
        mount("--bind", folder / "home", folder / "home")
        mount("-o", "remount,bind,ro", folder / "home")
        return outside
    mount("-t", "tmpfs", "-o", "size=200m", "small", folder)
    shutil.copytree(outside, folder, dirs_exist_ok=True)
    mount("-o", f"remount,size={shutil.disk_usage(folder).used + disk}", folder)
    return outside
