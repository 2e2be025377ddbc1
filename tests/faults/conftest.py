import os

import pytest

pytest.register_assert_rewrite(
    "tests.faults.cluster", "tests.faults.launching", "tests.faults.sites"
)

from tests.faults.launching import can_mount  # noqa: E402
from tests.faults.sites import Site  # noqa: E402


@pytest.fixture(scope="session")
def template(prefect_server, tmp_path_factory):
    """On the embedded MLflow store, and a Prefect server that all commands share."""
    servers = {"PREFECT_API_URL": os.environ["PREFECT_API_URL"]}
    return Site.new(tmp_path_factory.mktemp("template") / "site", servers).with_history()


@pytest.fixture
def site(template, tmp_path):
    return template.copy(tmp_path / "site")


@pytest.fixture(scope="session")
def mounts():
    if not can_mount():
        pytest.skip("this machine allows no private file system")
