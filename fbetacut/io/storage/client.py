"""A store's client: its options, and which of its faults are bad input and which may pass."""

import ftplib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from json import JSONDecodeError
from typing import Any

from fbetacut.errors import FbetacutError, InputError, ServiceError
from fbetacut.io.secrets import redact
from fbetacut.schemas.settings.sources import Storage, typed

S3 = ("s3://", "s3a://")

# Never a cached listing or client: a path may hold new contents, and keys change.
_UNCACHED = {"skip_instance_cache": True, "use_listings_cache": False}
# A task is retried as a whole, so the client's own retries need not take minutes.
_S3_DEFAULTS = {"connect_timeout": 5, "read_timeout": 60, "retries": {"max_attempts": 1}}
# s3fs takes these only inside a group.
_S3_GROUPS = {
    **dict.fromkeys(("verify", "region_name"), "client_kwargs"),
    **dict.fromkeys((*_S3_DEFAULTS, "proxies", "signature_version", "s3"), "config_kwargs"),
}
_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")
_MISUSE = (FileNotFoundError, ValueError, TypeError, NotImplementedError, ftplib.error_perm)
_BY_STATUS = {
    **dict.fromkeys((401, 403), PermissionError),
    **dict.fromkeys((404, 410), FileNotFoundError),
    **dict.fromkeys((400, 405, 501), ValueError),
}
_CLOSING_WAITS = ("ClientCreatorContext.__aexit__", "coro=<_wait_for_close()")


def _is_not_of_closing(record: logging.LogRecord) -> bool:
    """s3fs closes a client in whichever event loop collects it, such as Prefect's or Dask's.

    The sockets are closed, but the wait for that fails, and asyncio would print a traceback.
    """
    return not any(wait in str(record.msg) for wait in _CLOSING_WAITS)


logging.getLogger("asyncio").addFilter(_is_not_of_closing)


def client_options(location: str, storage: Storage, secrets: dict[str, Any]) -> dict[str, Any]:
    """Our defaults, then the settings, then the secret."""
    layers = [storage.typed_options, typed(secrets)]
    if location.startswith(S3):
        layers = [
            {_S3_GROUPS[name]: {name: value}} if name in _S3_GROUPS else {name: value}
            for layer in (_S3_DEFAULTS, *layers)
            for name, value in layer.items()
        ]
    return reduce(_merged, layers, _UNCACHED)


def _merged(under: Any, over: Any) -> Any:
    """Key by key, so that one option of a group keeps the others. A copy: botocore edits it."""
    if not isinstance(over, dict):
        return over
    under = under if isinstance(under, dict) else {}
    return under | {name: _merged(under.get(name), value) for name, value in over.items()}


class AccessError(InputError):
    """The credentials are missing, or lack a right."""


@contextmanager
def sorting_faults(address: str, secrets: dict[str, Any], may_lack: bool = False) -> Iterator[None]:
    """With `may_lack`, what the store says is missing raises FileNotFoundError."""
    try:
        yield
    except FbetacutError:
        raise
    except Exception as raised:  # each store's client has errors of its own
        kind = _kind(error := _cause(raised))
        cause = redact(str(error) or type(error).__name__, secrets.values())[:300]
        if may_lack and issubclass(kind, FileNotFoundError):
            raise FileNotFoundError(address) from None
        if issubclass(kind, PermissionError):
            raise AccessError(
                f"The store refused access to {address}. Check the credentials in the "
                f"environment or in storage.secret, and their rights. It said: {cause}"
            ) from None
        if issubclass(kind, _MISUSE) and kind is not JSONDecodeError:  # an answer cut off
            raise InputError(
                f"{address} cannot be used. Check the address, the bucket and "
                f"storage.options. It said: {cause}"
            ) from None
        raise ServiceError(
            f"The store of {address} did not answer properly. Check its address and "
            f"the network. It said: {cause}"
        ) from None


def _cause(error: BaseException) -> BaseException:
    """fsspec's clients for HTTP and FTP call a file missing whatever went wrong."""
    cause = error.__cause__
    if not (cause and isinstance(error, FileNotFoundError)):
        return error
    is_web = type(cause).__module__.startswith("aiohttp")
    return cause if is_web or isinstance(cause, OSError | ftplib.error_temp) else error


def _kind(error: BaseException) -> type[BaseException]:
    is_login = isinstance(error, ftplib.error_perm) and str(error).startswith("530")
    if is_login or type(error).__name__ in _NO_CREDENTIALS:
        return PermissionError
    return _BY_STATUS.get(getattr(error, "status", 0), type(error))
