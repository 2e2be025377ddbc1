"""When an output is copied to MLflow, and for how long."""

import datetime as dt
from uuid import uuid4

import pytest

from fbetacut.registry.runs import Run
from fbetacut.schemas.settings.flows import ScoreSettings
from fbetacut.tasks import download

pytestmark = pytest.mark.filterwarnings("ignore:Artifact creation outside")


@pytest.fixture
def offer(prefect_server, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT__RUNTIME__DEPLOYMENT__ID", str(uuid4()))
    (out := tmp_path / "flags.csv").write_text("id,flag\n")

    def run(date=None, **record):
        settings = ScoreSettings(model=model, file="a.csv", out=str(out), date=date, record=record)
        tracked = Run.start(f"{model} scoring", "score", {}, {"model": model})
        download.offer_download.fn(tracked, settings.out, settings)
        return tracked

    return run


def copy_of(run):
    try:
        return run.read_file("download/flags.csv")
    except FileNotFoundError:
        return None


def test_no_copy_is_made_that_the_job_or_the_size_forbids(offer, monkeypatch):
    assert copy_of(offer()) == b"id,flag\n"
    assert copy_of(offer(download=False)) is None
    assert copy_of(offer(download=True, inputs=False)) is None
    assert copy_of(offer(download=True, enabled=False)) is None
    monkeypatch.setattr(download, "MOST_BYTES", 7)
    assert copy_of(offer()) is None


def test_a_command_makes_no_copy(offer, monkeypatch):
    monkeypatch.delenv("PREFECT__RUNTIME__DEPLOYMENT__ID")
    assert copy_of(offer(download=True)) is None


def test_another_mlflow_gets_a_copy_only_if_the_job_says_so(offer, monkeypatch):
    monkeypatch.setattr(download, "is_embedded", lambda *_: False)
    assert copy_of(offer()) is None
    assert copy_of(offer(download=True)) == b"id,flag\n"


def test_copies_are_kept_no_longer_than_the_record(offer):
    old, deleted, recent = (offer(dt.date.today() - dt.timedelta(back)) for back in (9, 9, 3))
    deleted.client.delete_run(deleted.id)
    offer(keep_days=5)
    assert [*map(copy_of, (old, deleted, recent))] == [b"", b"", b"id,flag\n"]
