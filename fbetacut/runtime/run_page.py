"""What a run's page in Prefect shows: its result, at the end of the log and in the state's name."""

import logging
import re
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
from fbetacut.schemas.settings.flow_table import FLOWS


def show_summary(markdown: str) -> None:
    create_markdown_artifact(for_reader(markdown), key="summary")


def completed(result: BaseModel) -> State[Any]:
    """A refusal, a hold and an alarm are work well done, so only the state's name differs."""
    summary = summary_of(result)
    level = logging.INFO if summary.tone == "good" else logging.WARNING
    get_run_logger().log(level, "%s", redact(summary.text()))
    message = for_reader(redact(summary.headline))
    return Completed(name=state_name(result), message=message, data=result)


def failed(error: FbetacutError) -> State[Any]:
    """Whoever called the flow gets the error raised. Prefect's own words would name its class."""
    get_run_logger().error("%s", message := redact(str(error)))
    return Failed(message=for_reader(message), data=error)


def keep_log_plain() -> None:
    """Prefect logs a run's end after we have returned, so the filter has to stay."""
    for logger in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(logger).addFilter(_in_plain_words)


def state_name(result: BaseModel) -> str:
    if getattr(result, "refused", False):
        return "Held" if getattr(result, "state", None) == "held" else "Refused"
    return "Alarm" if getattr(result, "alarm", False) else "Completed"


def _in_plain_words(record: logging.LogRecord) -> bool:
    """A flow logs its result or our error once, and Prefect's own lines would bury that."""
    if isinstance(record.exc_info, tuple) and isinstance(record.exc_info[1], FbetacutError):
        return False
    if getattr(record, "flow_name", None) not in FLOWS:
        return True
    text = record.getMessage()
    if ending := re.match(r"(Finished in state \w+)\(", text):
        if record.name == "prefect.task_runs":
            return False
        text = ending[1]
    record.msg, record.args = for_reader(text), ()
    return "'report_bad_ending'" not in text or record.levelno > logging.INFO
