"""A commented job file. Its comments are the settings' own descriptions."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from fbetacut.core.base.section import Section
from fbetacut.core.settings import Gate, Limits, PoolCheck
from fbetacut.schemas.settings.flows import TrainSettings
from fbetacut.schemas.settings.job import JOB_FORMAT
from fbetacut.schemas.settings.recording import Recording
from fbetacut.schemas.tables.proposal import Proposal

_SHOWN = ("model", "labeled", "target", "positive", "beta", "pool", "test", "verdicts")
_ROLES = ("id", "time", "group", "weight", "drop", "label_wait")
_EXAMPLES = {
    "pool": "pool/{date}.csv",
    "test": "test.csv",
    "verdicts": "sheets",
    "positive": "VALUE",
    "drop": ["COLUMN"],
    "label_wait": 30,
}
_GROUPS: dict[str, type[Section]] = {
    "limits": Limits,
    "gate": Gate,
    "pool_check": PoolCheck,
    "record": Recording,
}
_SCHEDULES = """\
# When `fbetacut up` retrains, as a cron expression, and the time zone of all schedules.
# schedule: "0 3 * * 1"
# timezone: Europe/Berlin

# Where a run form in Prefect may read and write, beside the paths named here. Default: this folder.
# confine: [., /mnt/exports]

# The other flows take the settings above, and their own here.
# rethreshold:
#   schedule: "0 5 * * *"
# score:
#   file: "new/{date}.csv"
#   out: "flags/{date}.csv"
#   schedule: "0 6 * * *"
# select:
#   out: "sheets/{date}.csv"
#   schedule: "0 7 * * 1"
# audit:
#   labels: "outcomes/*.csv"
#   schedule: "0 22 * * *"
"""


def job_text(proposal: Proposal) -> str:
    head = (
        "# An fbetacut job. Flags win over it, and its paths are relative to this file.\n"
        "# A path may be a glob, or hold the run's date as {date} or {date-1}.\n"
        f"format: {JOB_FORMAT}\n"
    )
    settings = [_setting(name, proposal) for name in (*_SHOWN, *_ROLES)]
    groups = [_group(*each) for each in _GROUPS.items()]
    return "\n".join([head, *settings, _SCHEDULES, *groups, *_columns(proposal)])


def _setting(name: str, proposal: Proposal) -> str:
    field = TrainSettings.model_fields[name]
    comment = _comment(f"{field.description} {proposal.remarks.get(name, '')}")
    if name in proposal.values:
        return f"{comment}{name}: {_scalar(proposal.values[name])}\n"
    example = proposal.offers.get(name) or field.default or _EXAMPLES.get(name, "COLUMN")
    return f"{comment}# {name}: {_scalar(example)}\n"


def _group(name: str, kind: type[Section]) -> str:
    lines = [
        f"#   # {field.description}\n#   {key}: {_scalar(field.default)}\n"
        for key, field in kind.model_fields.items()
    ]
    return f"{_comment(str(kind.__doc__))}# {name}:\n{''.join(lines)}"


def _columns(proposal: Proposal) -> Iterator[str]:
    if proposal.columns:
        kinds = "".join(f"#     {_scalar(n)}: {kind}\n" for n, kind in proposal.columns.items())
        yield f"# How the columns are read; state one to override.\n# read:\n#   columns:\n{kinds}"


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text, 98))


def _scalar(value: Any) -> str:
    """JSON is YAML too, and keeps a user's text on one line and out of the syntax."""
    if isinstance(value, str) and re.fullmatch(r"(?!null$)\w[\w./-]*", value):
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
