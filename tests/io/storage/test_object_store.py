import asyncio
import gc
import gzip
import pickle
import sys
from unittest.mock import patch

import fsspec
import pandas as pd
import pytest

from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError, ServiceError
from fbetacut.io.storage.store import store_at
from fbetacut.io.tables import open_table
from fbetacut.runtime.servers.processes import claim_port
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.sources import Storage
from tests.reading import DAY, cells, read

pytestmark = pytest.mark.servers

FRAME = pd.DataFrame({"id": ["007", "=1+1"], "city": ["Köln", "Ulm"]})
CSV = FRAME.to_csv(index=False).encode()


def test_a_file_a_folder_and_a_pattern(s3, bucket):
    parts = {"day=1/a.csv.gz": gzip.compress(CSV), "day=2/b.parquet": FRAME.to_parquet()}
    s3.client.pipe({f"{bucket}/{name}": data for name, data in (parts | {"_SUCCESS": b""}).items()})
    for name in parts:
        pd.testing.assert_frame_equal(read(f"{bucket}/{name}").frame, FRAME)
    for location in (bucket, f"{bucket}/", f"{bucket}/day=*/*"):
        table = read(location)
        assert table.frame["day"].tolist() == ["1", "1", "2", "2"]
        assert table.locate(2) == "day=2/b.parquet row 1"


def test_new_contents_at_the_same_address_are_read(s3, bucket):
    for rows in (1, 300_000):
        s3.client.pipe(f"{bucket}/t.csv", b"id,n\n" + b"a1b2c3d4e5f6g7h8,1\n" * rows)
        assert len(read(f"{bucket}/t.csv").frame) == rows


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_scores_are_written_but_never_over_the_input(name, bucket):
    out = f"{bucket}/{{date}}/{name}"
    destination = Destination(ScoreSettings(file=bucket, out=out), DAY)
    destination.write([FRAME], [])
    assert cells(read(f"{bucket}/2025-03-04/{name}"))[1:] == FRAME.to_numpy().tolist()
    with pytest.raises(InputError, match="also the input"):
        destination.check()


def test_what_is_not_there(bucket):
    for location in (f"{bucket}/t.csv", f"{bucket}/*.csv", "s3://no-such-bucket/t.csv"):
        with pytest.raises(InputError, match="There is no file"):
            read(location)


def test_a_wrong_secret_is_bad_input_and_is_not_repeated(s3, bucket, monkeypatch):
    s3.client.pipe(f"{bucket}/t.csv", CSV)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    destination = Destination(ScoreSettings(file="t.csv", out=f"{bucket}/out.csv"), DAY)
    for attempt in (lambda: read(f"{bucket}/t.csv"), lambda: destination.write([FRAME], [FRAME])):
        with pytest.raises(InputError, match=r"refused access.*credentials") as refusal:
            attempt()
        assert "wrong-secret" not in str(refusal.value)


def test_a_store_that_is_down_is_a_fault_that_may_pass(bucket):
    storage = Storage(options={"endpoint_url": f"http://127.0.0.1:{claim_port()}"})
    with pytest.raises(ServiceError, match="did not answer"):
        open_table(f"{bucket}/t.csv", storage=storage).gather()


def test_a_missing_extra_gives_the_install_command(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "s3", raising=False)
    with pytest.raises(InputError, match=r'pip install "\.\[s3\]"'):
        read(f"{bucket}/t.csv")


def test_a_workers_copies_of_a_store_share_a_client_but_the_next_runs_do_not(bucket):
    def clients_made(store):
        store.write(store.at("part"), b"rows")
        with patch("fsspec.url_to_fs", wraps=fsspec.url_to_fs) as connect:
            for _ in range(3):
                assert pickle.loads(pickle.dumps(store)).read(store.at("part")) == b"rows"
        return connect.call_count

    assert [clients_made(store_at(bucket)) for _ in range(2)] == [1, 1]


def test_a_client_that_is_collected_in_another_event_loop_goes_quietly(bucket, caplog):
    async def use_and_collect():
        (store := store_at(bucket)).write(store.at("part"), b"rows")
        del store
        for _ in range(2):  # the client, and then the task that closed it
            gc.collect()
            await asyncio.sleep(0.1)

    asyncio.run(use_and_collect())
    assert caplog.text == ""
