"""Real processes, forked from one that has imported everything, which spares seconds each time."""

import multiprocessing
import os
import runpy
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.preloaded"])


def run_module(module, arguments, folder, env=None):
    """As `python -m MODULE ARGUMENTS`, with its output captured as text."""
    with tempfile.TemporaryDirectory() as logs:
        given = module, arguments, folder, dict(env or os.environ), Path(logs)
        (process := FORKS.Process(target=_run_module, args=given)).start()
        process.join(600)
        process.kill()
        streams = (Path(logs, name).read_text() for name in ("output", "errors"))
        return CompletedProcess(arguments, process.exitcode, *streams)


def adopt(env, logs):
    """Take this environment for the parent's, and print to the files `output` and `errors`."""
    import prefect.context

    for stream, name in ((1, "output"), (2, "errors")):
        os.dup2(os.open(logs / name, os.O_WRONLY | os.O_CREAT), stream)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Prefect read its settings when the parent imported it.
    prefect.context.GLOBAL_SETTINGS_CONTEXT = prefect.context.root_settings_context()


def _run_module(module, arguments, folder, env, logs):
    os.chdir(folder)
    adopt(env, logs)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")
