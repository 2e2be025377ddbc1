"""Which of MLflow's stores can serve. MLflow is not imported, so the answer comes at once."""

import os
import re

from fbetacut.errors import InputError
from fbetacut.io.secrets import redact

# Promotion needs a registry with aliases, and tags that several writers can share.
_CANNOT_WORK = {
    "is Databricks or a Unity Catalog": (
        r"(databricks(-uc)?|uc)(:|$)|https?://[^/]*\.(databricks\.com|azuredatabricks\.net)([:/]|$)"
    ),
    "is Azure ML": r"azureml:",
    "is a database in memory": r"sqlite[\w+]*:(///?|///:memory:)$",
    "is a folder or a file store": r"file:|(?![a-z][\w+.-]+:)",
}
_FIRST_WITH_ALIASES = (2, 3)


def check_addresses() -> None:
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        for cause, pattern in _CANNOT_WORK.items():
            if (uri := os.environ.get(name)) and re.match(pattern, uri, re.IGNORECASE):
                raise InputError(unsupported(name, uri, cause))


def check_version(uri: str, answer: str) -> None:
    """Of a server. What is no version, such as a gateway's page, proves nothing."""
    found = re.fullmatch(r"(\d+)\.(\d+)\.\w+", answer)
    if found and (int(found[1]), int(found[2])) < _FIRST_WITH_ALIASES:
        raise InputError(unsupported("The server", uri, f"runs MLflow {answer}"))


def unsupported(name: str, uri: str, cause: str) -> str:
    return (
        f"{name}, {redact(uri)}, {cause}, which fbetacut does not support. It supports an "
        "open-source MLflow server (http:// or https://) of version 2.11 or later, and MLflow's "
        "database in SQLite or PostgreSQL. With neither MLFLOW_TRACKING_URI nor "
        "MLFLOW_REGISTRY_URI, it uses the embedded store."
    )
