"""Folders in which a log says which rows are live."""

import datetime as dt
import json
import pickle
import shutil
import struct
import sys
import zlib
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, WriterProperties, write_deltalake

from fbetacut.errors import InputError, ServiceError
from fbetacut.io.storage.files import Files
from fbetacut.io.storage.overwriting import lands_in
from fbetacut.io.tables import open_table
from fbetacut.io.tables.scan import Tolerance
from fbetacut.partitions.splitting import split_in_place
from fbetacut.schemas.settings.sources import Storage
from tests.reading import DAY, cells, read, write

SMALL_GROUPS = WriterProperties(max_row_group_size=10)


def rows(ids, **more):
    return pa.table({"id": list(ids), "day": [1 + each % 2 for each in ids], **more})


def ids(location, **options):
    return sorted(open_table(str(location), **options).gather().frame["id"])


def split(location, size=10, **options):
    storage = Storage(options=options)
    stream = open_table(str(location), storage=storage)
    return split_in_place(stream, Files(str(location), storage), size, map)


def ids_of(source):
    """As a worker on another machine reads them."""
    partitions = pickle.loads(pickle.dumps(source.partitions))
    return [n for each in partitions for table in each.chunks() for n in table.frame["id"]]


def log_of(folder, version=0):
    return folder / f"_delta_log/{version:020}.json"


def edit_add(folder, **changes):
    actions = [*map(json.loads, log_of(folder).read_text().splitlines())]
    (add,) = (each["add"] for each in actions if "add" in each)
    add |= changes
    log_of(folder).write_text("\n".join(map(json.dumps, actions)))


@pytest.fixture
def lake(tmp_path):
    """Partitioned, and overwritten once."""
    write_deltalake(folder := tmp_path / "lake", rows(range(100, 106)), partition_by=["day"])
    write_deltalake(folder, rows(range(6)), mode="overwrite")
    return folder


def test_only_live_rows_are_read_after_each_kind_of_change(lake):
    def assert_live():
        expected = pa.table(DeltaTable(lake).scan()).select(["id", "day"]).sort_by("id").to_pylist()
        assert sorted(read(lake).frame.to_dict("records"), key=lambda row: row["id"]) == expected

    assert ids(lake) == [*range(6)]
    table = DeltaTable(lake)
    merge = {"predicate": "t.id = s.id", "source_alias": "s", "target_alias": "t"}
    for change in (
        lambda: table.delete("id = 2"),
        lambda: table.update(updates={"id": "id + 10"}, predicate="id = 3"),
        table.create_checkpoint,
        lambda: table.merge(rows([1, 7]), **merge).when_not_matched_insert_all().execute(),
        table.optimize.compact,
        lambda: table.vacuum(0, dry_run=False, enforce_retention_duration=False),
        log_of(lake).unlink,
    ):
        change()
        assert_live()
    assert ids(lake) == [0, 1, 4, 5, 7, 13]


@pytest.mark.parametrize("mapping", [{}, {"delta.columnMapping.mode": "name"}])
def test_columns_and_partitions_have_the_types_of_parquet(mapping, tmp_path):
    columns = {
        "id": pa.array([1], pa.int32()),
        "city": ["a b/%20#?"],
        "day": [dt.date(2025, 3, 4)],
        "code": ["007"],
        "none": pa.array([None], pa.int64()),
        "at": pa.array([dt.datetime(2025, 3, 4, 5)], pa.timestamp("us", "UTC")),
        "price": [Decimal("1.50")],
        "nested": [{"tags": [{"a": 1}]}],
    }
    pq.write_table(table := pa.table(columns), tmp_path / "t.parquet")
    partitions = ["city", "day", "code", "none"]
    write_deltalake(tmp_path / "t", table, partition_by=partitions, configuration=mapping)
    odd = (tmp_path / "t").rename(tmp_path / "t [1] #?%20")
    pd.testing.assert_frame_equal(read(odd).frame, read(tmp_path / "t.parquet").frame)


def test_a_column_that_was_added_is_blank_in_older_rows(tmp_path):
    write_deltalake(tmp_path, pd.DataFrame({"id": [1]}, index=pd.Index([5])))
    write_deltalake(tmp_path, pa.table({"id": [2], "k": ["x"]}), mode="append", schema_mode="merge")
    assert cells(read(tmp_path)) == [["id", "k"], [1, None], [2, "x"]]


def test_sparks_timestamps_read_as_written(tmp_path):
    end = dt.datetime(9999, 12, 31, tzinfo=dt.UTC)
    write_deltalake(tmp_path, table := pa.table({"until": [end]}))
    (file,) = tmp_path.glob("*.parquet")
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path).frame["until"].tolist() == [end]


def test_rows_that_a_deletion_vector_marks_are_left_out(tmp_path):
    """The vector is written by hand, as the protocol gives it: deltalake only reads them."""
    enabled = {"delta.enableDeletionVectors": "true"}
    table = rows(range(30), city=["a %20b"] * 30)
    options = {"configuration": enabled, "writer_properties": SMALL_GROUPS}
    write_deltalake(tmp_path, table, partition_by=["city"], **options)
    assert ids(tmp_path) == [*range(30)]
    gone = [3, *range(10, 20), 22]
    bitmap = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(gone) - 1, 16)
    bitmap += struct.pack(f"<{len(gone)}H", *gone)
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    write(tmp_path / "ab/deletion_vector_00000000-0000-0000-0000-000000000000.bin", stored)
    vector = {"storageType": "u", "pathOrInlineDv": "ab" + "0" * 20, "offset": 1}
    edit_add(tmp_path, deletionVector=vector | {"sizeInBytes": len(bitmap), "cardinality": 12})
    live = [n for n in range(30) if n not in gone]
    assert ids(tmp_path) == ids_of(source := split(tmp_path, 5)) == live
    assert [each.rows for each in source.partitions] == [9, 9]


def test_a_pool_is_cut_in_place_and_keeps_its_version(tmp_path):
    write_deltalake(tmp_path, rows(range(30)), writer_properties=SMALL_GROUPS)
    first = split(tmp_path)
    assert [each.rows for each in first.partitions] == [10, 10, 10]
    assert repr(split(tmp_path)) == repr(first)  # by which finished parts are found again
    assert split(tmp_path, 1000).fingerprint == first.fingerprint == read(tmp_path).fingerprint
    write_deltalake(tmp_path, rows(range(50, 80)), mode="overwrite")
    assert ids_of(first) == [*range(30)]
    assert split(tmp_path).fingerprint != first.fingerprint
    DeltaTable(tmp_path).vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(InputError, match="vacuumed just now"):
        ids_of(first)


def test_a_part_of_a_table_has_its_live_rows(lake, tmp_path):
    (tmp_path / "link").symlink_to(lake / "day=1")
    for part in ("lake/day=1/", "lake/day=1/*.parquet", "lake/*=1/*", "link"):
        assert ids(tmp_path / part) == [0, 2, 4]
    assert ids(lake / "day={date:%-d}", date=dt.date(2025, 3, 2)) == [1, 3, 5]
    assert ids(write(lake / "_scores/t.csv", "id,k\n9,a\n").parent) == ["9"]
    assert ids(lake / "**/*.parquet") == [*range(6)]


def test_an_emptied_table_has_no_rows(lake):
    DeltaTable(lake).delete()
    with pytest.raises(InputError, match="has no rows"):
        read(lake)
    feed = open_table(str(lake), tolerance=Tolerance(may_be_empty=True)).gather()
    assert cells(feed) == [["id", "day"]]


def test_what_holds_a_delta_table_is_refused(lake, tmp_path_factory):
    archive = shutil.make_archive(tmp_path_factory.mktemp("zip") / "t", "zip", lake.parent)
    for location in (lake.parent, lake.parent / "*/*/*.parquet", archive, f"{archive}#*.parquet"):
        with pytest.raises(InputError, match="in the Delta format"):
            read(location)
    write(lake.parent / "t.csv", "id,k\n1,a\n")
    assert ids(lake.parent / "**/*.csv") == ["1"]


@pytest.mark.parametrize("path", ["../t.parquet", "%2E%2E/t.parquet", "file://HERE/t.parquet"])
def test_a_log_cannot_lead_out_of_its_folder(path, tmp_path):
    write_deltalake(folder := tmp_path / "t", rows([1]))
    pq.write_table(rows([2]), tmp_path / "t.parquet")
    edit_add(folder, path=path.replace("HERE", str(tmp_path)))
    with pytest.raises(InputError, match=r"outside its folder|log that cannot be read"):
        read(folder)


def test_no_output_lands_in_a_table_or_its_log(lake):
    for name in ("o.parquet", "day=1/o.parquet", "_delta_log/o.parquet"):
        assert lands_in([str(lake / name)], str(lake), DAY)


def test_a_log_that_cannot_be_followed_is_refused(lake, monkeypatch):
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    features = dict.fromkeys(["readerFeatures", "writerFeatures"], ("timeWarp",))
    write(log_of(lake, 2), json.dumps({"protocol": protocol | features}))
    with pytest.raises(InputError, match="timeWarp"):
        read(lake)
    write(log_of(lake, 2), '{"add": {"pa')
    with pytest.raises(InputError, match="log that cannot be read"):
        read(lake)
    log_of(lake, 1).rename(log_of(lake, 2))
    with pytest.raises(InputError, match="log that cannot be read"):
        read(lake)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r'pip install "\.\[delta\]"'):
        read(lake)


def test_in_an_object_store_and_through_its_outages(lake, s3, bucket, relay, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    DeltaTable(lake).create_checkpoint()
    s3.client.put(str(lake), bucket, recursive=True)
    options = {"endpoint_url": relay.url, "anon": "False", "retries": {"max_attempts": "0"}}
    assert ids(f"{bucket}/day=2/", storage=Storage(options=options)) == [1, 3, 5]
    source = split(bucket, **options)
    assert sorted(ids_of(source)) == [*range(6)]
    for fault, asked in [(503, "_delta_log"), ("cut", "checkpoint.parquet"), ("cut", "part-")]:
        relay.fault = staticmethod(lambda r, f=fault, a=asked: a in r.path and f)
        with pytest.raises(ServiceError, match="did not answer"):
            split(bucket, **options)
    with pytest.raises(ServiceError, match="did not answer"):
        ids_of(source)


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        ("Iceberg", "metadata/00001-4f1c.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Paimon", "snapshot/snapshot-1"),
        ("Lance", "_versions/1.manifest"),
        ("Spark Structured Streaming", "_spark_metadata/0"),
        ("Hive ACID", "delta_0000002_0000002_0000/bucket_00000"),
        ("DuckLake", "data/ducklake-0197-ab.parquet"),
    ],
)
def test_another_logs_table_is_refused_by_name(name, mark, tmp_path):
    write(tmp_path / "in/t/data/a.parquet", rows([1]).to_pandas().to_parquet())
    write(tmp_path / "in/t" / mark, "")
    archive = shutil.make_archive(tmp_path / "t", "zip", tmp_path / "in/t")
    inside = "in/t/delta_0000002_0000002_0000" if name == "Hive ACID" else "in/t/data"
    for location in ("in/t", "in", "in/*/*/*.parquet", inside, f"{inside}/*", archive):
        with pytest.raises(InputError, match=f"in the {name} format"):
            read(tmp_path / location)


def test_folders_with_like_names_are_plain(tmp_path):
    names = ["base_20250304", "delta_2025_03", "metadata", "snapshot"]
    for number, name in enumerate(names):
        write(tmp_path / name / "t.csv", f"id,k\n{number},a\n")
    assert ids(tmp_path) == ["0", "1", "2", "3"]
