"""Settings for databases and object stores. They name where a secret is, and never hold one."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field

from fbetacut.core.base.section import Section

URL_ENV = "FBETACUT_DATABASE_URL"

_SECRET_WORD = r"pass(?:word|wd|phrase)|pwd|secret|token|key|sig|signature|credentials?"
_SECRET_IN_ADDRESS = re.compile(
    r"(?i)(?!https?://[^/\s:]*:\d+/)[\w+.-]+://[^/\s:]*:\S+@"  # a port, then a path with an @
    rf"|[\w+.-]+://.*(?:[?&;]|%3B)[\w-]*(?:{_SECRET_WORD})(?:=|%3D)"
    r"|https?://[^/\s?#]+@"  # a token in place of a user
)
_SECRET_OPTION = re.compile(rf"(?i)(?:{_SECRET_WORD}|key_id|connection_string|authorization)$")
# Their values are text, even where they are all digits.
_TEXT_OPTION = re.compile(r"(?i)(?:name|profile|user|id|project|acct|owner|headers|metadata)$")
_TRUTHS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


def without_secret(address: str) -> str:
    """Settings are recorded by Prefect and MLflow, for anybody who can open their pages."""
    links = re.split(r"::(?=[\w+.-]+://)", address.replace("sslkey=", ""))
    if any(map(_SECRET_IN_ADDRESS.match, links)):
        raise ValueError(
            "the address holds a password or a token, which would be recorded with the run. "
            "Leave it out, and put it into the environment or a Prefect secret"
        )
    return address


def _without_secret_options(options: dict[str, Any]) -> dict[str, Any]:
    for name, value in options.items():
        if _SECRET_OPTION.search(name):
            raise ValueError(
                f"{name!r} would be recorded with the run. Put it into the environment, or into "
                "the Prefect secret that storage.secret names"
            )
        if isinstance(value, dict):
            _without_secret_options(value)
        elif isinstance(value, str):
            without_secret(value)
    return options


def typed(value: Any, name: str = "") -> Any:
    """A job file's values are all text, and a client takes the text "false" for true."""
    if _TEXT_OPTION.search(name) or _SECRET_OPTION.search(name):
        return value
    if isinstance(value, dict):
        return {key: typed(inner, str(key)) for key, inner in value.items()}
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", value):
        return json.loads(value)
    return _TRUTHS.get(value.lower(), value)


class Database(Section):
    """The database that queries read and that sql: outputs go to."""

    model_config = ConfigDict(hide_input_in_errors=True)

    url: Annotated[str, AfterValidator(without_secret)] | None = Field(
        None, description=f"A SQLAlchemy address without the password. Empty: {URL_ENV}."
    )
    # Whoever may start a run must not be able to send just any variable to a server of theirs.
    password_env: str = Field(
        "FBETACUT_DATABASE_PASSWORD",
        pattern=r"^[A-Z0-9_]*PASS[A-Z0-9_]*$",
        description="The environment variable that holds the password. Its name contains PASS.",
    )
    password_secret: str | None = Field(
        None, description="The Prefect secret that holds the password, if that variable is not set."
    )


class Storage(Section):
    """How object stores are reached. Without a secret, each client looks in the environment."""

    model_config = ConfigDict(hide_input_in_errors=True)

    options: Annotated[dict[str, Any], AfterValidator(_without_secret_options)] = Field(
        {}, description="Options for fsspec, such as endpoint_url or anon."
    )
    secret: str | None = Field(
        None, description="A Prefect secret that holds more options, such as key and secret."
    )

    @property
    def typed_options(self) -> dict[str, Any]:
        return typed(self.options)
