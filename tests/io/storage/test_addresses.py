"""What an address, its options and its file's name mean, and what a store's faults do."""

import pickle
from http.server import BaseHTTPRequestHandler

import fsspec
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.utils import infer_storage_options

from fbetacut.core.base.section import parse_settings
from fbetacut.decisions.output import Destination
from fbetacut.errors import InputError, ServiceError
from fbetacut.io.job_file import read_job
from fbetacut.io.storage.client import client_options
from fbetacut.io.storage.overwriting import lands_in
from fbetacut.io.storage.paths import anchor
from fbetacut.io.storage.store import store_at
from fbetacut.io.tables import open_table
from fbetacut.partitions.workspace import check_work_folder, open_workspace
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.schemas.settings.job import NO_JOB
from fbetacut.schemas.settings.sources import Storage
from tests.object_store import READER, serving
from tests.reading import DAY, read, write

ODD_NAMES = ["export [1]", "a*b", "what?", "no#1", "50%20 off", "a::b"]
NO_RETRIES = {"retries": {"max_attempts": 0}}


def numbers(location, **options):
    table = open_table(str(location), storage=Storage(options=options)).gather()
    return [int(n) for n in table.frame["n"]]


def table(*values):
    return "".join(f"{each},x\n" for each in ("n", *values)).replace("x", "k", 1).encode()


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.servers)])
def place(request, tmp_path):
    store = store_at(request.getfixturevalue("bucket") if request.param == "s3" else str(tmp_path))
    store.put = lambda name, content: store.write(store.at(name), content)
    return store


class Hosted(MemoryFileSystem):
    """Takes its host and account from the address, as those of HDFS, FTP and Azure do."""

    protocol = "hosted"

    def __init__(self, host="dev", username=None, **options):
        super().__init__(**options)
        self.store = {}
        self.pipe_file("/in/t.csv", f"host,box\n{host},{username}\n".encode())

    @classmethod
    def _strip_protocol(cls, path):
        return infer_storage_options(path)["path"].rstrip("/")

    @staticmethod
    def _get_kwargs_from_urls(path):
        return {k: v for k, v in infer_storage_options(path).items() if k in ("host", "username")}


@pytest.mark.parametrize("path", ["in/t.csv", "in/", "*/*.csv", ""])
def test_the_host_and_the_account_of_an_address_count(path):
    fsspec.register_implementation("hosted", Hosted)
    frame = read(f"hosted://box@prod/{path}", "box").frame
    assert frame.to_dict("list") == {"host": ["prod"], "box": ["box"]}


def test_a_file_address_is_a_local_path(tmp_path):
    out = f"file://{tmp_path}/new/out.csv"
    assert anchor(out, tmp_path) == f"{tmp_path}/new/out.csv"
    destination = Destination(ScoreSettings(file="t.csv", out=out), DAY)
    destination.check()
    destination.write([pd.DataFrame({"n": [1], "k": [2]})], [])
    assert numbers(f"file://{tmp_path}/new") == [1]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("simplecache::memory://t.csv", "chain of addresses"),
        ("zip://t.csv::memory://t.zip", "chain of addresses"),
        ("http://HOST/t.csv?sig=hunter2", "password or a token"),
        ("http://hunter2@HOST/t.csv", "password or a token"),
        ("nosuch://box/t.csv", "Protocol not known"),
    ],
)
def test_an_address_that_is_refused(address, cause, tmp_path):
    with serving(BaseHTTPRequestHandler) as url, pytest.raises(InputError, match=cause) as refusal:
        read(anchor(address.replace("HOST", url.removeprefix("http://")), tmp_path))
    assert "hunter2" not in str(refusal.value)


def test_a_secret_inside_a_chain_is_no_setting():
    with pytest.raises(InputError, match="password or a token"):
        parse_settings(ScoreSettings, {"file": "simplecache::ftp://a:b@host/t", "out": "o.csv"})


def test_a_web_servers_answers():
    class Web(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(int(self.path.rpartition("=")[2]))
            self.send_header("Content-Length", str(len(table(7))))
            self.end_headers()
            self.wfile.write(table(7) * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with serving(Web) as url:
        assert numbers(f"{url}/export?status=200") == [7]
        with pytest.raises(InputError, match="refused access"):
            numbers(f"{url}/status=403")
        with pytest.raises(InputError, match="There is no file"):
            numbers(f"{url}/status=404")
        with pytest.raises(ServiceError, match="503"):
            numbers(f"{url}/export?status=503")
    with pytest.raises(ServiceError, match="did not answer"):
        numbers(f"{url}/t.csv")


def test_options_are_typed_and_reach_the_client(s3, bucket, tmp_path):
    text = """
    score: {file: t.csv, out: o.csv}
    storage:
      options:
        anon: False
        use_ssl: no
        verify: false
        read_timeout: 120
        config_kwargs: {connect_timeout: 2.5, retries: {mode: standard}}
    """
    job = read_job(write(tmp_path / "job.yaml", text))
    s3.client.pipe(f"{bucket}/t.csv", table(1))
    for settings in (job.settings(ScoreSettings), parse_settings(ScoreSettings, job.form("score"))):
        assert open_table(f"{bucket}/t.csv", storage=settings.storage).gather().frame.size == 2
        options = client_options(bucket, settings.storage, {"client_kwargs": {"region_name": "r"}})
        assert options["client_kwargs"] == {"verify": False, "region_name": "r"}
        config = fsspec.filesystem("s3", **options).s3.meta.config
        assert (config.read_timeout, config.connect_timeout) == (120, 2.5)
        assert config.retries == {"mode": "standard", "total_max_attempts": 2}
    with pytest.raises(InputError, match="refused access"):
        numbers(f"{bucket}/t.csv", anon="True")


def test_names_and_keys_of_digits_stay_text():
    given = {"profile": "123456789012", "account_name": "42", "headers": {"X-Try": "1"}}
    options = client_options("abfs://box/t", Storage(options=given), {"password": "1234"})
    assert options.items() >= (given | {"password": "1234"}).items()


def test_a_name_that_exists_is_taken_literally(place):
    for decoy in ("export 1", "aXb", "whats", "no", "50  off")[: 5 if place.is_local else 1]:
        place.put(f"{decoy}.csv", table(0))
        place.put(f"{decoy}/t.csv", table(0))
    names = ODD_NAMES if place.is_local else ["export [1]", "".join(ODD_NAMES)]
    for n, name in enumerate(names, 1):
        place.put(f"{name}.csv", table(n))
        place.put(f"{name}/t.csv", table(n))
        for location in (f"{name}.csv", name, f"{name}/*.csv"):
            assert numbers(f"{place.location}/{location}") == [n]
        assert lands_in([f"{place.location}/{name}/o.csv"], f"{place.location}/{name}", DAY)
    assert numbers(f"{place.location}/export [0-9].csv") == [0]


def test_such_a_name_is_written_and_removed_alone(place):
    name, neighbour = "w [1]*?#%20", "w 1x#%20"
    place.put(f"{neighbour}/t.csv", table(0))
    folder = f"{place.location}/{name}"
    destination = Destination(ScoreSettings(file="t.csv", out=f"{folder}/{name}.csv"), DAY)
    destination.check()
    destination.write([pd.DataFrame({"n": [5], "k": [2]})], [])
    with open_workspace(folder, Storage(), "job", "run") as workspace:
        workspace.write("input/part", b"rows")
        assert pickle.loads(pickle.dumps(workspace)).read("input/part") == b"rows"
    assert not workspace.exists("input/part")
    assert [n for n, e in place.entries(place.at(name)).items() if e.is_file] == [f"{name}.csv"]
    assert numbers(f"{place.location}/*/*.csv") == [0, 5]


def test_links_are_followed_but_not_in_a_circle(tmp_path):
    write(tmp_path / "in/a.csv", table(1))
    (tmp_path / "in/b.csv").symlink_to(write(tmp_path / "b.csv", table(2)))
    (tmp_path / "in/more").symlink_to(write(tmp_path / "more/c.csv", table(3)).parent)
    (tmp_path / "in/again").symlink_to(tmp_path / "in")
    assert numbers(tmp_path / "in") == [1, 2, 3]


def test_another_spelling_of_a_store_is_the_same_input():
    assert lands_in(["s3a://lake/in/o.csv"], "s3://lake/in", DAY)


@pytest.mark.parametrize(
    ("fault", "location", "asked"),
    [
        (503, "*/*.csv", "day%3D2"),  # one folder's listing, which must not pass for empty
        ("reset", "day=1/t.csv", "t.csv"),
        ("stall", "day=1/t.csv", "t.csv"),
        ("cut", "day=1/t.csv", "t.csv"),
        ("cut", "t.parquet", "t.parquet"),
    ],
)
def test_an_outage_is_never_bad_input(fault, location, asked, s3, bucket, relay, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    files = {"day=1/t.csv": table(1), "day=2/t.csv": table(2)}
    files["t.parquet"] = pd.DataFrame({"n": [1]}).to_parquet()
    s3.client.pipe({f"{bucket}/{name}": content for name, content in files.items()})
    assert numbers(f"{bucket}/{location}", endpoint_url=relay.url)[0] == 1
    relay.fault = staticmethod(lambda request: asked in request.path and fault)
    options = NO_RETRIES | {"read_timeout": "0.2" if fault == "stall" else "60"}
    with pytest.raises(ServiceError, match="did not answer"):
        numbers(f"{bucket}/{location}", endpoint_url=relay.url, **options)


@pytest.mark.parametrize("setting", ["out", "rejects", "record_folder", "work_folder"])
def test_a_place_in_a_store_is_tried_before_the_work(setting, s3, bucket, monkeypatch, tmp_path):
    def check(folder):
        if setting == "work_folder":
            return check_work_folder(folder, Storage())
        given = {"file": "t.csv", "out": str(tmp_path / "o.csv"), setting: f"{folder}/r.csv"}
        return Destination(ScoreSettings(**given), DAY).check(NO_JOB, "id")

    check(bucket)
    assert not any(map(s3.client.isfile, s3.client.find(bucket)))
    with pytest.raises(InputError, match="no bucket"):
        check("s3://no-such-bucket/flags")
    with pytest.raises(InputError, match="cannot be written under"):
        check(f"{write(tmp_path / 'file', '')}/flags")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", READER)
    with pytest.raises(InputError, match="refused access"):
        check(bucket)
