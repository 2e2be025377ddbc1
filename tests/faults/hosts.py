"""Hosts on one machine: Linux namespaces, each with its own network, processes, name and /tmp.

All lie in a user namespace of their own, which has no rights over the machine's network and no
route to it. A host ends with its first process, and that ends when ours does.
"""

import os
import pickle
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

HOME, FOLDER = "/tmp/home", "/tmp/folder"
_APART = ["--net", "--mount", "--uts", "--pid"]
_NEW = [*_APART, "--fork", "--kill-child", "--mount-proc"]
_NEW_USER = ["unshare", "--user", "--map-root-user"]
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
_OWN_SESSION = {"start_new_session": True}  # so that Ctrl-C reaches only the test, which tidies up
# Its arguments are the host's name, the folder that becomes its /tmp, and what stays visible there.
_BOOT = """
echo "$1" > /proc/sys/kernel/hostname
disk=$2
shift 2
for kept; do
    mkdir -p "$disk${kept#/tmp}"
    mount --bind -o ro "$kept" "$disk${kept#/tmp}"
done
mount --rbind "$disk" /tmp
mount -t tmpfs own /dev/shm
ip link set lo up
echo ready
exec cat
"""


def why_no_hosts():
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        return f"{missing[0]} is not installed"
    links = "ip link add trial type bridge && ip link add one type veth peer name other"
    trial = subprocess.run([*_NEW_USER, *_NEW, "sh", "-c", links], capture_output=True, text=True)
    return trial.returncode and f"this machine allows no private network: {trial.stderr.strip()}"


class Host:
    """`disk` is where the test finds the host's /tmp. Every host has the same paths in it."""

    def __init__(self, network, name, address, unshare):
        self.name, self.address, self.disk = name, address, network.folder / name
        self._network, self._started = network, []
        for folder in (HOME, FOLDER):
            self.file(folder).mkdir(parents=True)
        boot = [*unshare, *_NEW, "sh", "-ec", _BOOT, "boot", name, self.disk, *network.installed]
        self._holder = subprocess.Popen(boot, **_PIPES, **_OWN_SESSION)
        network.held.callback(self._end)
        assert self._holder.stdout.readline() == b"ready\n"
        [self.first] = psutil.Process(self._holder.pid).children()
        assert not Path(f"/proc/{self.first.pid}/ns/net").samefile("/proc/self/ns/net")

    def file(self, path):
        """A relative path is one in the working folder."""
        return self.disk / Path(FOLDER, path).relative_to("/tmp")

    def start(self, *command, env=None, **streams):
        """What it prints goes to the host's /tmp/log, unless `streams` say otherwise."""
        env = self._network.env | {"HOME": HOME} | (env or {})
        command = [*self.entering(*_APART), "env", "-C", FOLDER, *map(str, command)]
        with self.file("/tmp/log").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | streams
            self._started.append(subprocess.Popen(command, env=env, **_OWN_SESSION, **streams))
        return self._started[-1]

    def call(self, function, *arguments):
        """The test's own process is outside the network, so this is how it asks a server."""
        pickle.dump((function, arguments), self._agent.stdin)
        self._agent.stdin.flush()
        result, error = pickle.load(self._agent.stdout)
        assert error is None, error
        return result

    def kill(self):
        """Its first process ends with its input, and the kernel sends SIGKILL to all the others."""
        self._holder.stdin.close()
        self._holder.wait(60)

    def set_link(self, state):
        """At the bridge, so that while it is "down" neither side is told anything."""
        self._network.servers.ip("link", "set", "dev", self.name, state)

    def ip(self, *words):
        subprocess.run([*self.entering("--net"), "ip", *map(str, words)], check=True)

    def entering(self, *kinds):
        assert self.first.is_running()
        return ["nsenter", f"--target={self.first.pid}", "--user", "--preserve-credentials", *kinds]

    @cached_property
    def _agent(self):
        return self.start(sys.executable, "-m", __name__, **_PIPES)

    def _end(self):
        self.kill()
        self._holder.stdout.close()
        for process in self._started:
            process.communicate(timeout=60)


class Network:
    """`servers` is the host that holds the bridge."""

    def __init__(self, folder, held, env, installed):
        self.folder, self.held, self.env = folder, held, env
        self.installed = sorted({path for path in installed if Path("/tmp") in path.parents})
        self._addresses = (f"10.0.0.{number}" for number in count(1))
        self.servers = Host(self, "servers", next(self._addresses), _NEW_USER)
        self.servers.ip("link", "add", "switch", "up", "type", "bridge")
        self.servers.ip("address", "add", f"{self.servers.address}/24", "dev", "switch")

    def add(self, name):
        host = Host(self, name, next(self._addresses), [*self.servers.entering(), "unshare"])
        far_end = ["peer", "name", "eth0", "netns", host.first.pid]
        self.servers.ip("link", "add", "name", name, "type", "veth", *far_end)
        self.servers.ip("link", "set", "dev", name, "master", "switch", "up")
        host.ip("address", "add", f"{host.address}/24", "dev", "eth0")
        host.ip("link", "set", "eth0", "up")
        return host


@contextmanager
def private_network(env, installed):
    """`env` is every host's environment, and `installed` are the folders of their programs."""
    with TemporaryDirectory() as folder, ExitStack() as held:
        yield Network(Path(folder), held, env, installed)


def _answer_calls():
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = function(*arguments), None
        except Exception as error:
            answer = None, repr(error)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    _answer_calls()
