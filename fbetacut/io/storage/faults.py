"""Sort a store's faults into those that last, which are bad input, and those that may pass."""

import ftplib
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from typing import Any

from fbetacut.errors import FbetacutError, InputError, ServiceError
from fbetacut.io.secrets import redact

_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")
_MISUSE = (FileNotFoundError, ValueError, TypeError, NotImplementedError, ftplib.error_perm)
_BY_STATUS = {
    **dict.fromkeys((401, 403), PermissionError),
    **dict.fromkeys((404, 410), FileNotFoundError),
    **dict.fromkeys((400, 405, 501), ValueError),
}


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
