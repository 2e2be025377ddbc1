import os
import tempfile
from pathlib import Path

import pytest

from fbetacut.api import command, functions
from tests.api.answering import answer_in_fork
from tests.forks import FORKS


def _unwrap(reply):
    if isinstance(reply, Exception):
        raise reply
    return reply


@pytest.fixture
def forked(prefect_server, monkeypatch, tmp_path):
    """A call's process is forked, which spares the imports. Gives the progress that it reports."""
    progress = []

    def call(request):
        ours, theirs = FORKS.Pipe()
        with tempfile.TemporaryDirectory() as logs:
            given = request, Path.cwd(), dict(os.environ), Path(logs), theirs
            (process := FORKS.Process(target=answer_in_fork, args=given)).start()
            theirs.close()
            reply, said = ours.recv()
            process.join()
        progress.extend(each.message for each in said)
        return _unwrap(reply)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(functions, "call", call)
    return progress


class SettledError(BaseException):
    """Carries the settings that a flow would have run with."""


@pytest.fixture
def settle(monkeypatch, tmp_path):
    """The settings that a call comes to, without running its flow."""

    def stop(name, settings, parent):
        raise SettledError(settings)

    def settings_of(function, *arguments, **keywords):
        with pytest.raises(SettledError) as settled:
            function(*arguments, **keywords)
        return settled.value.args[0]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "run_flow", stop)
    monkeypatch.setattr(command, "send_progress_to", lambda _: None)
    monkeypatch.setattr(functions, "call", lambda request: _unwrap(command.answer(request, print)))
    return settings_of
