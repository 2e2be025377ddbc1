"""An interrupt stays one, even where Prefect trips over it."""

import signal

import pytest
from prefect.exceptions import TerminationSignal

from fbetacut.runtime.step import step


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt(), TerminationSignal(signal.SIGTERM)])
def test_an_interrupt_just_as_a_task_starts_is_no_failure(prefect_server, interrupt):
    class Interrupting(list):
        def __iter__(self):  # Prefect looks through a keyword argument as it makes the task run
            raise interrupt

    @step
    def count(rows):
        return len(rows)

    with pytest.raises(type(interrupt)):
        count(rows=Interrupting())
