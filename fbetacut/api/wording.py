"""A command's messages in Python's terms: keywords for flags, and frames by their names."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fbetacut.api.messages import LOAD_MODEL
from fbetacut.core.base.remedies import Command, reword
from fbetacut.reports.summary import Step, Summary
from fbetacut.schemas.settings.flow_table import FLOWS

_FUNCTIONS = ("train", "score", "select", "audit")
_FIELDS = {n: f for flow in _FUNCTIONS for n, f in FLOWS[flow].settings.model_fields.items()}
_PHRASES = {"on the command line or": "as a keyword or", "and any flags)": "and any keywords)"}
_ALLOW_CHANGE = re.compile(r"On the command line, that is (--allow-change .*)\.$", re.DOTALL)
# The keys of a result that hold sentences.
_PROSE = ("reason", "verdict", "not_measured")


@dataclass(frozen=True)
class Wording:
    """`names` says what to call the locations in memory."""

    function: str
    names: Mapping[str, str]

    def text(self, message: str) -> str:
        for words, ours in {**self.names, **_PHRASES}.items():
            message = message.replace(words, ours)
        return reword(_ALLOW_CHANGE.sub(_as_pool_check, message), self._keyword, _as_call)

    def summary(self, summary: Summary, report: str | None) -> Summary:
        steps = [Step(self.text(step.sentence), _call_for(step.command)) for step in summary.steps]
        steps += [Step(f"The whole report is {report}")] if report else []
        headline, *lines = map(self.text, (summary.headline, *summary.lines))
        return replace(summary, headline=headline, lines=lines, steps=steps)

    def keys(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """What was returned in memory has no place."""
        places = {name: None for name in ("out", "rejects") if keys.get(name) in self.names}
        prose = {name: self.text(keys[name]) for name in _PROSE if keys.get(name)}
        return {**keys, **places, **prose, "warnings": [*map(self.text, keys["warnings"])]}

    def _keyword(self, setting: str) -> str | None:
        if (self.function, setting) == (LOAD_MODEL, "model"):
            return "name="
        if setting not in _FIELDS:
            return None
        return f"{setting}={'True' * (_FIELDS[setting].annotation is bool)}"


def _as_pool_check(found: re.Match[str]) -> str:
    return f"In Python, that is pool_check={ {'ignore': shlex.split(found[1])[1::2]} }."


def _as_call(command: Command) -> str | None:
    """A command that has no function, such as `promote`, is still typed in a terminal."""
    if command.name not in _FUNCTIONS:
        return None
    keywords = [
        f"{name}={value if value.isdigit() and name != 'model' else repr(value)}"
        for name, value in command.settings.items()
        if name != "out"
    ]
    arguments = f"(frame, {', '.join(keywords)})" if keywords else ""
    return f"`fbetacut.{command.name}{arguments}`"


def _call_for(command: str) -> str:
    return reword(f"`{command}`", lambda _: None, _as_call).strip("`")
