"""Which MLflow store is used, and which can be. MLflow is not imported, so this is quick."""

import os
import re
from urllib.parse import unquote
from urllib.request import getproxies

from fbetacut.errors import InputError
from fbetacut.io.home import Home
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


def tracking_uri(home: Home) -> str:
    check_addresses()
    if chosen := os.environ.get("MLFLOW_TRACKING_URI"):
        return chosen
    if os.path.isdir(home.path) and not os.access(home.path, os.X_OK):  # noqa: PTH112
        raise InputError(
            f"The home {home.path} is private to another user. Run this as its owner, or set "
            "FBETACUT_HOME to a place of your own."
        )
    return home.running_server("mlflow") or home.mlflow_database


def ui_address() -> str:
    """FBETACUT_MLFLOW_UI_URL serves where a browser knows the server by another name."""
    home = Home.find()
    uri = os.environ.get("FBETACUT_MLFLOW_UI_URL") or tracking_uri(home)
    address = uri if uri.startswith("http") else home.ui_address("mlflow")
    return redact(address).replace("***@", "").rstrip("/")


def is_embedded(uri: str, home: Home) -> bool:
    """However the path is quoted."""
    return unquote(uri) == f"sqlite:///{home.mlflow_file}"


def loopback_without_proxy() -> dict[str, str]:
    """Variables that keep the embedded servers' calls off a proxy. Clients differ in spelling."""
    hosts = getproxies().get("no", "")
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        hosts = f"{hosts},127.0.0.1".lstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}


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
