"""A user's script, which is run in a new folder with no server, and checks what calls leave."""

import gc
import logging
import os
import signal
import sys
import threading
import warnings
from pathlib import Path

import psutil
import pytest

import fbetacut
from fbetacut.errors import InputError
from tests.tables import customers


def state():
    loggers = [logging.root, *map(logging.getLogger, ("prefect", "mlflow", "fbetacut"))]
    return {
        "logging": [(log.level, log.propagate, [*log.handlers], [*log.filters]) for log in loggers],
        "warnings": ([*warnings.filters], warnings.showwarning),
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_freeze_count() > 0),
        "signals": [*map(signal.getsignal, (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD))],
        "folder": Path.cwd(),
        "streams": (sys.stdout, sys.stderr),
        "threads": threading.enumerate(),
        "children": psutil.Process().children(recursive=True),
        "libraries": {"prefect", "mlflow", "matplotlib"} & sys.modules.keys(),
    }


class Interrupter(logging.Handler):
    """Presses Ctrl-C during the fit, when the pool's rows are in the work folder."""

    staged = ()

    def emit(self, record):
        if not self.staged and record.getMessage().startswith("Fitting"):
            self.staged = [*Path(".fbetacut/work").rglob("*.arrow")]
            self.processes = psutil.Process().children(recursive=True)
            signal.raise_signal(signal.SIGINT)


def main():
    (log := logging.getLogger("fbetacut")).setLevel(logging.INFO)
    log.addHandler(interrupter := Interrupter())
    labeled, pool = customers(400), customers(500, 1, first_id=400).drop(columns="churn")
    train, before = fbetacut.train, state()

    with pytest.raises(InputError, match="There is no model 'churn'"):
        fbetacut.load_model("churn")
    assert [*Path().iterdir()] == []

    Path("select.py").write_text("raise ImportError('the script of a user')")
    with pytest.raises(KeyboardInterrupt):
        train(labeled, pool=pool, target="churn", id="id", model="churn")
    assert interrupter.staged
    assert [*Path(".fbetacut/work").iterdir()] == []
    assert not [process for process in interrupter.processes if process.is_running()]
    assert state() == before

    assert train(labeled, pool=pool, target="churn", id="id", model="churn").version == 1
    assert state() == before

    import lightgbm  # noqa: F401 (with scikit-learn, which sets variables when it is imported)

    before = state()
    assert fbetacut.load_model("churn", 1).predict(pool)["flag"].any()
    assert state() == before
    assert sorted(map(str, Path().iterdir())) == [".fbetacut", "select.py"]


if __name__ == "__main__":
    main()
