"""At no moment does a reader of a folder of parts get some of its rows, or two runs' rows."""

import os
from pathlib import Path
from unittest.mock import AsyncMock

import pandas as pd
import pyarrow as pa
import pytest
from s3fs import S3FileSystem

from fbetacut.errors import InputError, ServiceError
from fbetacut.io.storage.part_folder import check_part_folder, replace_part_folder
from fbetacut.io.storage.store import Store, store_at
from fbetacut.io.tables import read_table
from fbetacut.partitions.workspace import Workspace
from fbetacut.schemas.settings.sources import Storage

OLD, NEW = [1, 2, 3], [4, 5]


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.servers)])
def place(request, tmp_path):
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("bucket")


def publish(place, numbers, lost=()):
    space = Workspace(f"{place}/work", Storage())
    for number in numbers:
        space.write(str(number), pd.DataFrame({"n": [number]}).to_parquet())
    parts = [space.file(str(number)) for number in (*numbers, *lost)]
    replace_part_folder(store_at(f"{place}/out/"), parts)


def seen(place):
    """By pandas and by fbetacut. None stands for an error."""
    readers = pd.read_parquet, lambda folder: read_table(folder).frame
    found = []
    for read in readers:
        try:
            found.append(read(f"{place}/out/")["n"].tolist())
        except (pa.ArrowException, OSError, InputError):
            found.append(None)
    return found


def names(place, folder="out"):
    store = store_at(f"{place}/{folder}")
    return sorted(store.entries(store.path))


def test_a_reader_gets_the_old_rows_or_the_new_at_every_step(place, monkeypatch):
    publish(place, OLD)
    states = []

    def watched(change):
        return lambda *given: (change(*given), states.extend(seen(place)))[0]

    for name in ("write", "write_all", "remove", "remove_all"):
        monkeypatch.setattr(Store, name, watched(getattr(Store, name)))
    monkeypatch.setattr(Path, "rename", watched(Path.rename))
    publish(place, NEW)
    assert None in states
    assert {tuple(each) for each in states if each is not None} == {(*OLD,), (*NEW,)}
    assert seen(place) == [NEW, NEW]
    assert [name[:11] for name in names(place)] == ["_SUCCESS", "part-000000", "part-000001"]
    assert names(place, "") == ["out", "work"]


def test_a_fault_leaves_the_old_rows(place):
    publish(place, OLD)
    before = names(place)
    with pytest.raises(InputError, match="lost"):
        publish(place, NEW, ["lost"])
    assert (seen(place), names(place), names(place, "")) == ([OLD, OLD], before, ["out", "work"])


def test_a_file_that_came_in_mid_run_is_not_deleted(place):
    publish(place, OLD)
    (store := store_at(f"{place}/out/")).write(store.at("notes.txt"), b"mine")
    for attempt in (lambda: check_part_folder(store), lambda: publish(place, NEW)):
        with pytest.raises(InputError, match=r"holds 'notes\.txt', which fbetacut did not write"):
            attempt()
    assert len(names(place)) == len(OLD) + 2


def test_in_an_object_store_the_next_run_mends_what_a_killed_or_rival_one_left(bucket, monkeypatch):
    remove_all = Store.remove_all

    def with_a_rival(store, files):
        store.write(store.at("part-000000-0123abcd.parquet"), pd.DataFrame({"n": [9]}).to_parquet())
        remove_all(store, files)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "remove_all", with_a_rival)
        with pytest.raises(ServiceError, match="Another run was writing"):
            publish(bucket, OLD)
    assert seen(bucket) == [None, None]
    assert "_SUCCESS" not in names(bucket)
    publish(bucket, NEW)
    assert seen(bucket) == [NEW, NEW]


def test_a_part_too_large_for_one_request_is_copied_whole(bucket, monkeypatch):
    monkeypatch.setattr("s3fs.core.MANAGED_COPY_THRESHOLD", 0)
    space = Workspace(f"{bucket}/work", Storage())
    space.write("large", content := os.urandom(51 * 2**20))  # s3fs copies 50 MB at a time
    replace_part_folder(store := store_at(f"{bucket}/out/"), [space.file("large")])
    assert store.read(store.at(names(bucket)[-1])) == content


def test_on_disk_a_link_is_followed_and_the_folder_keeps_its_mode(tmp_path):
    (real := tmp_path / "disk/scores").mkdir(parents=True, mode=0o710)
    (tmp_path / "out").symlink_to(real)
    publish(tmp_path, NEW)
    assert (tmp_path / "out").is_symlink()
    assert (pd.read_parquet(real)["n"].tolist(), real.stat().st_mode & 0o777) == (NEW, 0o710)
    assert os.listdir(real.parent) == ["scores"]  # noqa: PTH208


def test_in_a_shared_folder_the_parts_are_new_files_and_elsewhere_links(tmp_path):
    def links():
        publish(tmp_path, NEW)
        return {part.stat().st_nlink for part in tmp_path.glob("out/part-*")}

    assert links() == {2}
    tmp_path.chmod(0o2770)
    assert links() == {1}


def test_keys_that_may_not_delete_are_refused_before_the_work(bucket, monkeypatch):
    store = store_at(f"{bucket}/out/")
    with monkeypatch.context() as patch:
        patch.setattr(S3FileSystem, "_rm_file", AsyncMock(side_effect=PermissionError))
        with pytest.raises(InputError, match="refused access"):
            check_part_folder(store)
    assert check_part_folder(store_at(f"{bucket}/out/")) == names(bucket) == []


def test_the_working_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Name a new folder inside it"):
        check_part_folder(store_at("./"))
