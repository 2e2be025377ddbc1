"""What a run's page in Prefect shows: its result, at the end of the log and in the state's name."""

import logging
from typing import Any

from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.logging import get_run_logger
from prefect.states import Completed, Failed
from pydantic import BaseModel

from fbetacut.errors import FbetacutError
from fbetacut.io.secrets import redact
from fbetacut.reports.summaries import summary_of
from fbetacut.runtime.run_form import for_reader


def show_summary(markdown: str) -> None:
    create_markdown_artifact(for_reader(markdown), key="summary")


def completed(result: BaseModel) -> State[Any]:
    """A refusal, a hold and an alarm are work well done, so only the state's name differs."""
    summary = summary_of(result)
    level = logging.INFO if summary.tone == "good" else logging.WARNING
    get_run_logger().log(level, "%s", redact(summary.text()))
    message = for_reader(redact(summary.headline))
    return Completed(name=_state_name(result), message=message, data=result)


def failed(error: FbetacutError) -> State[Any]:
    """Whoever called the flow gets the error raised. Prefect's own words would name its class."""
    return Failed(message=for_reader(redact(str(error))), data=error)


def keep_log_plain() -> None:
    """Prefect logs a task's error after we have raised it, so the filter has to stay."""
    for logger in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(logger).addFilter(_in_plain_words)


def _state_name(result: BaseModel) -> str:
    if getattr(result, "refused", False):
        return "Held" if getattr(result, "state", None) == "held" else "Refused"
    return "Alarm" if getattr(result, "alarm", False) else "Completed"


def _in_plain_words(record: logging.LogRecord) -> bool:
    """Our errors say all there is to say, without their class or traceback."""
    raised = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
    if isinstance(raised, FbetacutError):
        record.exc_info = record.exc_text = None
    if isinstance(record.args, tuple):
        record.args = tuple(_Plain(a) if isinstance(a, FbetacutError) else a for a in record.args)
    record.msg, record.args = for_reader(record.getMessage()), ()
    return True


class _Plain(str):
    def __repr__(self) -> str:
        return redact(self)
