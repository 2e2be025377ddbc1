import tarfile

import pytest

from tests.compatibility.make_release import ARCHIVE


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
