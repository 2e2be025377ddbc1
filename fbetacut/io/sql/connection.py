"""Connect to the job's database, with its faults sorted into lasting and passing."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy
from sqlalchemy import exc

from fbetacut.core.base.extras import missing_extra
from fbetacut.errors import InputError, OutageError, ServiceError
from fbetacut.io.secrets import database_password, redact
from fbetacut.io.sql.postgres_watch import FreezeWatch, is_timeout
from fbetacut.schemas.settings.sources import URL_ENV, Database

_REFUSED = re.compile(r"(?i)password|authenticat|access denied|login failed|pg_hba|role .* exist")
_UNKNOWN = re.compile(r"(?i)database .* does not exist|unknown database|unable to open")
_BUSY = re.compile(r"(?i)is locked|deadlock|gone away|lost connection|timeout|timed out")
# SQLSTATE classes: connection, rolled back, out of resources, operator intervention.
_PASSING_STATES = ("08", "40", "53", "57")
# libpq's. Keepalives notice a machine that has vanished, in a minute rather than in two hours.
_TIMEOUTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}


@contextmanager
def connected(
    database: Database, subject: str, remedy: str = ""
) -> Iterator[sqlalchemy.Connection]:
    """Whatever the block does not commit is rolled back."""
    url = _address(database, subject)
    shown = redact(url.render_as_string(hide_password=True))
    engine, is_connected = _engine(url, shown), False
    watch = FreezeWatch(engine)
    try:
        with engine.connect() as connection:
            is_connected = True
            yield connection
    except exc.SQLAlchemyError as error:
        original = getattr(error, "orig", None) or error
        cause = redact(" ".join(str(original).split()), [url.password])[:400]
        if watch.has_fired:
            raise OutageError(
                f"The database {shown} cannot be used: it has stopped answering, also to a new "
                "connection. Check that it runs, and run this again."
            ) from None
        if not is_connected and _REFUSED.search(cause):
            raise InputError(
                f"The database {shown} refused the login. Check the user, and the password in "
                f"{database.password_env} or database.password_secret. It said: {cause}"
            ) from None
        if is_connected and not _may_pass(error, original):
            refusal = f"{subject}: the database refused it. {remedy}".strip()
            raise InputError(f"{refusal} It said: {cause}") from None
        was_waited_for = not is_connected and is_timeout(original)
        passing = OutageError if was_waited_for else ServiceError
        kind = InputError if _UNKNOWN.search(cause) else passing
        raise kind(
            f"The database {shown} cannot be used. Check that it runs, and database.url. "
            f"It said: {cause}"
        ) from None
    finally:
        engine.dispose()


def _may_pass(error: exc.SQLAlchemyError, original: BaseException) -> bool:
    if getattr(error, "connection_invalidated", False):
        return True
    if state := getattr(original, "sqlstate", None):
        return state.startswith(_PASSING_STATES)
    return isinstance(error, exc.OperationalError) and _BUSY.search(str(original)) is not None


def _address(database: Database, subject: str) -> sqlalchemy.URL:
    if not (written := database.url or os.environ.get(URL_ENV)):
        raise InputError(
            f"{subject} needs a database. Set database.url in the job file, or {URL_ENV}, to an "
            "address such as postgresql://user@host/name."
        )
    try:
        url = sqlalchemy.make_url(written)
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "The database's address cannot be read. Write it like postgresql://user@host:5432/name."
        ) from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite":
        if not Path(url.database or "").is_file():  # connecting would create an empty one
            raise InputError(f"There is no SQLite database {url.database}. Check database.url.")
        return url
    return url if url.password else url.set(password=database_password(database))


def _engine(url: sqlalchemy.URL, shown: str) -> sqlalchemy.Engine:
    timeouts = _TIMEOUTS if "psycopg" in url.drivername else {}
    try:
        if url.get_dialect().is_async:
            raise InputError(
                f"{shown} names an asynchronous driver, which fbetacut cannot use. Begin the "
                f"address with {url.get_backend_name()}://."
            )
        return sqlalchemy.create_engine(
            url,
            poolclass=sqlalchemy.NullPool,
            hide_parameters=True,
            connect_args={key: value for key, value in timeouts.items() if key not in url.query},
        )
    except (ImportError, exc.ArgumentError) as error:
        if url.drivername == "postgresql+psycopg":
            raise missing_extra("postgres", f"Reaching {shown}") from None
        raise InputError(
            f"There is no driver for {shown} ({redact(str(error), [url.password])}). Install "
            "SQLAlchemy's driver for this database."
        ) from None
