import os
import stat
from pathlib import Path

import pytest

from fbetacut.decisions.record import Record
from fbetacut.io.atomic import replacing
from fbetacut.io.home import Home
from fbetacut.partitions.workspace import open_workspace
from fbetacut.schemas.settings.flows import RecordSettings
from fbetacut.schemas.settings.sources import Storage
from tests.decisions.test_record import batch


@pytest.fixture(autouse=True, params=[0o000, 0o022])
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_home_is_its_owners_alone(tmp_path, exists):
    if exists:
        (tmp_path / "home").mkdir()
    assert mode(Home(tmp_path / "home").create().path) == 0o700


def test_in_a_users_own_folder_only_our_stores_are_private(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "notes.txt").touch()
    home = Home(tmp_path).create()
    assert mode(tmp_path) == 0o755
    assert {mode(each) for each in (home.records, home.artifacts, home.prefect, home.logs)} == {
        0o700
    }


@pytest.mark.parametrize(("parent", "own"), [(None, 0o700), (0o1777, 0o700), (0o2770, 0o2770)])
def test_a_runs_work_is_private_unless_its_folder_is_a_groups(tmp_path, parent, own):
    work = tmp_path / "work"
    if parent:
        work.mkdir()
        work.chmod(parent)
    with open_workspace(str(work), Storage(), "job", "run") as workspace:
        assert (mode(work), mode(workspace.folder)) == (parent or 0o700, own)


def test_an_empty_home_that_was_given_to_a_group_stays_the_groups(tmp_path):
    tmp_path.chmod(0o2775)
    home = Home(tmp_path).create()
    assert (mode(home.path), mode(home.records)) == (0o2770, 0o2770)


@pytest.mark.parametrize(("before", "after"), [(None, 0o700), (0o755, 0o755)])
def test_a_new_record_folder_is_private_and_so_is_a_record_in_an_old_one(tmp_path, before, after):
    folder = tmp_path / "record"
    if before:
        folder.mkdir()
        folder.chmod(before)
    Record.of(RecordSettings(model="churn", record_folder=str(folder))).add(batch(), [b""])
    assert (mode(folder), mode(folder / "churn")) == (after, 0o700)


def test_a_file_that_its_owner_made_private_stays_so_when_it_is_replaced(tmp_path):
    (scores := tmp_path / "scores.csv").touch(0o600)
    with replacing(scores) as draft:
        draft.write_text("new")
    assert (scores.read_text(), mode(scores)) == ("new", 0o600)
