import tarfile

import pytest

pytest.register_assert_rewrite("tests.compatibility.upgraded")

from tests.compatibility.make_release import ARCHIVE  # noqa: E402
from tests.compatibility.upgraded import Upgraded  # noqa: E402


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """What users of the release stored; see make_release.py. Copy what a test changes."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="session")
def release_estimators(release):
    return release / "estimators"


@pytest.fixture
def upgraded(release, tmp_path):
    return Upgraded(release, tmp_path)
