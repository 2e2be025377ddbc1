"""Say at once where fbetacut cannot work, or has not been tested."""

import re
import sys

from fbetacut.cli.output import warn
from fbetacut.errors import InputError
from fbetacut.schemas.settings.flow_table import deployed_flows

# The others need a server, and servers are stopped by way of process groups and signals.
_FOR_FILES_ONLY = ("validate", "init")
_CLOUD = re.compile(r"\bprefect\.cloud\b|/api/accounts/[^/]+/workspaces/")


def check_system(command: str | None) -> None:
    if sys.platform == "win32" and command not in _FOR_FILES_ONLY:
        raise InputError(
            f"`fbetacut {command}` does not run on Windows, which lacks the process groups and "
            "signals that it needs. Run it under WSL (`wsl --install`) or in a Linux container. "
            "In Python, FScoreClassifier needs neither."
        )


def warn_of_cloud(api_url: str | None) -> None:
    if api_url and _CLOUD.search(api_url):
        warn(
            "Prefect Cloud is not supported: its plans cap deployments, work pools and requests, "
            f"and a job needs {len(deployed_flows())} deployments. Set PREFECT_API_URL to a "
            "Prefect server of your own or, for the embedded one, unset it and run "
            "`prefect cloud logout`."
        )
