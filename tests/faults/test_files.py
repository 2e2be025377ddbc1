"""A full disk, a read-only home, an input that changes, a damaged model, and a restored backup."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from fbetacut.registry.runs import Run
from tests.faults.pauses import Pause
from tests.faults.sites import COMMANDS, MODEL, YESTERDAY
from tests.tables import save

pytestmark = pytest.mark.faults

FREE_KB = {"train": [0, 40, 200, 600], "rethreshold": [0, 100], "score": [0, 40, 80]}
sampled = partial(pytest.param, marks=pytest.mark.sampled)


@pytest.mark.parametrize(
    ("name", "free"),
    [*((n, kb) for n, all in FREE_KB.items() for kb in all), sampled("rollback", 0)],
)
def test_a_full_disk(site, mounts, name, free):
    before = site.status()
    error = site.start(*COMMANDS[name], disk=free * 1024).finish(1).json["error"]
    assert re.search("No space left|disk is full", error), error
    site.recovers(name, before)


def test_a_full_disk_under_the_plain_command_and_its_own_server(site, mounts):
    site = replace(site, servers={})
    before = site.status()
    error = site.start(*COMMANDS["score"], disk=300_000, plain=True).finish(1).json["error"]
    assert re.search("No space left|disk is full", error), error
    site.recovers("score", before)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_home(site, mounts, name):
    before = site.status()
    error = site.start(*COMMANDS[name], disk="read-only").finish(1).json["error"]
    assert re.search("Read-only|readonly", error), error
    assert site.start("status", disk="read-only").finish().json["champion"] == before.champion
    site.recovers(name, before)


def append(file):
    with file.open("a") as stream:
        stream.write(file.read_text().splitlines()[-1] + "\n")


def cut_short(file):
    file.write_bytes(file.read_bytes()[:9000])


def overwrite(file):
    file.write_bytes(file.read_bytes().replace(b"basic", b"BASIC"))


@pytest.mark.parametrize(
    ("name", "file", "change"),
    [
        ("train", "labeled.csv", append),
        ("rethreshold", "batch.csv", cut_short),
        sampled("score", "batch.csv", overwrite),
    ],
)
def test_an_input_that_changes_while_it_is_read(site, name, file, change):
    before, whole = site.status(), (site.folder / file).read_bytes()
    command = site.start(*COMMANDS[name], pause_in=Pause.READING_A_FILE)
    command.wait_for_pause()
    change(site.folder / file)
    command.resume()
    assert f"{file} changed while it was read" in command.finish(2).json["error"]
    (site.folder / file).write_bytes(whole)
    site.recovers(name, before)


def test_parquet_that_is_replaced_between_two_passes(site):
    before, rows = site.status(), pd.read_csv(site.folder / "batch.csv", dtype={"postcode": str})
    file = save(rows, site.folder / "batch.parquet")
    command = site.start(*COMMANDS["score"], file, pause_in=Pause.BEFORE_THE_PARTITIONS)
    command.wait_for_pause()
    save(rows[::-1], Path(file))
    command.resume()
    assert "batch.parquet changed" in command.finish(2).json["error"]
    site.recovers("score", before, file)


def too_new(text):
    return json.dumps(json.loads(text) | {"format": 99})


DAMAGE = {
    "cut off": (lambda text: text[: len(text) // 2], "is damaged"),
    "empty": (lambda text: "", "is damaged"),
    "one digit": (lambda text: text.replace('"threshold": 0.', '"threshold": 0.0', 1), "checksum"),
    "a tree": (lambda text: text.replace("num_leaves=", "num_leaves=9", 1), "checksum"),
    "too new": (too_new, "Upgrade fbetacut"),
    "missing": (None, "has no fbetacut model"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_or_too_new_model(site, kind):
    (damage, words), before = DAMAGE[kind], site.status()
    with site.registry() as registry:
        file = Path(Run.open(registry.resolve().run_id).locate("model/data/model.json"))
    if kind == "a tree":
        file = file.parent / "members/0/booster.txt"
    assert file.is_relative_to(site.home)
    file.write_text(damage(file.read_text())) if damage else file.unlink()
    assert words in site.start(*COMMANDS["score"]).finish(2).json["error"]
    assert (site.folder / "scored.csv").read_text() == YESTERDAY

    assert site.run("rollback").json["champion"] == before.champion - 1
    assert words in site.start("promote", before.champion).finish(2).json["error"]
    site.recovers("score", site.status())


@pytest.mark.parametrize("place", ["site", sampled("an other földer")])
def test_a_backup_restores_by_the_commands_of_the_manual(site, place):
    site.run(*COMMANDS["score"])
    before, scored = site.status(), pd.read_csv(site.folder / "scored.csv")
    page = (Path(__file__).parents[2] / "docs/guides/recover.md").read_text()
    back_up, restore = re.findall(r"(?m)^(?:\(umask .*)?tar .*$", page)
    site.home.rename(site.folder / ".fbetacut")
    subprocess.run(back_up, shell=True, cwd=site.folder, check=True)
    assert (site.folder / "backup.tgz").stat().st_mode & 0o077 == 0
    shutil.rmtree(site.folder / ".fbetacut")

    site = replace(site, folder=site.folder.rename(site.folder.with_name(place)))
    subprocess.run(restore, shell=True, cwd=site.folder, check=True)
    (site.folder / ".fbetacut").rename(site.home)
    after = site.run("status").json
    assert Path(after.pop("page")).is_file()
    assert after == before.model_dump(mode="json", exclude={"page"})
    [decision] = site.run("explain", scored["id"][5]).json["decisions"]
    assert decision["replayed"]
    with site.registry() as registry:
        source = registry.client.get_model_version_download_uri(MODEL, str(before.champion))
    answers = mlflow.pyfunc.load_model(source).predict(
        pd.read_csv(site.folder / "batch.csv", dtype=str)
    )
    assert answers["score"].tolist() == pytest.approx(scored["score"].tolist())

    assert Path(site.recovers("rethreshold", before).json["report"]).is_relative_to(site.home)
    assert (site.folder.parent / "site").exists() == (place == "site")
