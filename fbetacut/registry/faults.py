"""Tell MLflow's answers from its outages and refusals, and put those two into words.

Neither is an `InputError`, which callers take for a fact about a model and may record for good.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from alembic.util import CommandError
from mlflow import __version__ as mlflow_version
from mlflow.exceptions import MlflowException
from mlflow.tracking.registry import UnsupportedModelRegistryStoreURIException
from sqlalchemy.exc import DBAPIError

from fbetacut.core.base.extras import missing_extra
from fbetacut.errors import FbetacutError, OutageError, ServiceError
from fbetacut.io.faults import SetupError, causes, in_words, without_tracebacks
from fbetacut.io.secrets import redact
from fbetacut.registry.addresses import unsupported

_ANSWERS = ("RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS", "INVALID_PARAMETER_VALUE")
_NO_CREDENTIALS = ("NoCredentialsError", "PartialCredentialsError", "ProfileNotFound")
_AGAIN = "Then run this again: finished work is kept."


class DeniedError(SetupError):
    """MLflow knows the user, who lacks a right."""


class MlflowOutageError(OutageError):
    """MLflow or its artifact store is down."""


class SilenceError(MlflowOutageError):
    """MLflow does not answer, so any further call would wait as long."""


def is_missing(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_DOES_NOT_EXIST"


def is_taken(error: MlflowException) -> bool:
    return error.error_code == "RESOURCE_ALREADY_EXISTS"


def denied(right: str) -> DeniedError:
    return DeniedError(
        f"MLflow refused access. Your MLflow user needs {right}. Ask its owner or an admin for "
        "that, or choose another --model."
    )


@contextmanager
def server_faults(uri: str, right: str) -> Iterator[None]:
    """Around a call of the tracking store or the registry, which needs that right."""
    try:
        with without_tracebacks("mlflow.store.db.utils"):
            yield
    except (MlflowException, DBAPIError, CommandError, ImportError, TimeoutError) as error:
        if any(isinstance(c, UnsupportedModelRegistryStoreURIException) for c in _chain(error)):
            raise SetupError(unsupported("MLflow's address", uri, "is of no known kind")) from None
        if getattr(error, "error_code", None) in _ANSWERS:
            raise
        raise _server_fault(error, uri, right) from None


@contextmanager
def artifact_faults(uri: str) -> Iterator[None]:
    """Around a call of the artifact store."""
    try:
        yield
    except FbetacutError:
        raise
    except Exception as error:  # each store's client has errors of its own
        raise _artifact_fault(error, uri) from None


def _server_fault(error: Exception, uri: str, right: str) -> ServiceError:
    code, start = getattr(error, "error_code", None), f"MLflow at {redact(uri)} cannot be used."
    said = f"It said: {_first_cause(error)}"
    if code == "PERMISSION_DENIED" and "Permission denied" in str(error):
        return denied(right)
    if code in ("PERMISSION_DENIED", "UNAUTHENTICATED", "CUSTOMER_UNAUTHORIZED"):
        return SetupError(
            f"{start} Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or "
            f"MLFLOW_TRACKING_TOKEN, and that they give {right}. {said}"
        )
    if isinstance(error, ImportError):
        return SetupError(
            f"{start} Install its driver. The postgres extra has the one for addresses that "
            f"start with postgresql+psycopg://. {said}"
        )
    if isinstance(error, CommandError) or "out-of-date database schema" in str(error):
        return SetupError(
            f"{start} Its tables are of another MLflow than {mlflow_version}, the one installed. "
            "Install that one. Or, if they are older, back them up and run `mlflow db upgrade`."
        )
    remedy = (
        "Check that its disk has room and can be written"
        if uri.startswith("sqlite")
        else "Check that it and its database run, and MLFLOW_TRACKING_URI"
    )
    is_silent = any("Timeout" in type(cause).__name__ for cause in _chain(error))
    return (SilenceError if is_silent else MlflowOutageError)(f"{start} {remedy}. {_AGAIN} {said}")


def _artifact_fault(error: Exception, uri: str) -> ServiceError:
    store, said = f"MLflow's artifact store at {redact(uri)}", f"It said: {_first_cause(error)}"
    if isinstance(no_room := in_words(error), ServiceError):
        return no_room
    if isinstance(error, ImportError) and uri.startswith("s3:"):
        return SetupError(str(missing_extra("s3", store)))
    if isinstance(error, ImportError):
        return SetupError(f"{store} needs a package: {error}. Install it.")
    if any(map(_is_refusal, _chain(error))):
        return SetupError(
            f"{store} refused access. It must let you list, read and write. For S3, check "
            f"AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and MLFLOW_S3_ENDPOINT_URL. {said}"
        )
    if re.search("NoSuchBucket|bucket does not exist", str(error)):
        return SetupError(f"{store} has no such bucket. Make it, or check MLFLOW_S3_ENDPOINT_URL.")
    return MlflowOutageError(f"{store} cannot be used. Check that it runs. {_AGAIN} {said}")


def _is_refusal(error: BaseException) -> bool:
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore's
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode") in (401, 403)
    return (
        getattr(response, "status_code", None) in (401, 403)
        or isinstance(error, PermissionError)
        or type(error).__name__ in _NO_CREDENTIALS
    )


def _chain(error: BaseException) -> list[BaseException]:
    """Without an earlier error of ours, in whose handling the call was made."""
    return [*takewhile(lambda cause: not isinstance(cause, FbetacutError), causes(error))]


def _first_cause(error: BaseException) -> str:
    # A driver's error may have arisen while some cache missed, which says nothing.
    chain = _chain(error)
    first = next((cause.orig for cause in chain if isinstance(cause, DBAPIError)), chain[-1])
    return " ".join(redact(str(first) or type(first).__name__).split())[:300]
