"""Make release-0.1.0.tar.xz, which holds what users of that release have stored.

    python -m tests.compatibility.make_release

Everything in it is written by the release's own code, taken from git.

    home/          three versions, a rollback with its pin, two recorded batches and an audit
    job/           job.yaml, every-key.yaml, their tables, and the scored files
    answers/       what each command printed under --json
    deployments/   as `up` and `deploy` left them in Prefect
    estimators/    see make_estimators.py
"""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from tests.commands import FBETACUT, new_user, run_command, serving
from tests.tables import customers, save

COMMIT = "c7e3a5f"
HERE = Path(__file__).parent
ARCHIVE = HERE / "release-0.1.0.tar.xz"
# The stores hold absolute paths, which should say nothing of whoever made the archive.
MADE_IN = Path("/tmp/fbetacut-release")
STORED = ("home", "job", "answers", "deployments", "estimators")
DEPLOYED = ("train", "rethreshold", "score", "audit", "backtest", "promote", "rollback")
LEAP_DAY = "0 3 29 2 *"

JOB = f"""\
format: 1
model: churn
labeled: labeled.csv
pool: pool.csv
target: churn
id: id
time: day
weight: value
beta: 2
date: 2025-03-01
timezone: Europe/Berlin
schedule: "{LEAP_DAY}"
confine: [.]
gate: {{when_unsure: promote}}
limits: {{alerts_per_day: 100, rows_per_day: 300}}
score:
  file: batch-{{date}}.csv
  out: scored-{{date}}.csv
  reasons: 2
audit:
  labels: late.csv
  date: 2025-03-10
  segment: plan
"""

# A value for each setting of the release, and none of them its default where another can do.
VALUES = yaml.safe_load("""
{model: every-key, webhook_env: TEAM_WEBHOOK, date: 2025-03-01, timezone: Asia/Tokyo,
 scheduler: "tcp://127.0.0.1:1", work_folder: work, partition_rows: 5000, force: true,
 labeled: labeled.csv, pool: pool.csv, test: test.csv, target: churn, positive: "1", beta: 0.5,
 id: id, time: day, group: postcode, weight: value, drop: [visits], seed: 7, min_class_rows: 12,
 label_wait: 3, min_pool_rows: 100, min_pool_positives: 10, record_folder: record,
 file: "batch-{date}.csv", out: "flags/{date}.csv", version: 1, max_rejected: 0.05,
 rejects: rejects.csv, reasons: 3, labels: late.csv, label_time: known, positives_only: true,
 period: week, periods: 8, segment: plan, tolerance: 0.03, retrain: true, label_delay: 1,
 rethresholds: true, cells: ["1,1,1", "inf,1,1"], sizes: [128, 256, 512], repeats: 3,
 gap_sizes: [64, 128, 256], skip: [lightgbm],
 pool_question: {sizes: [128], ratios: [1, 10], repeats: 2},
 lightgbm_question: {sizes: [128], repeats: 2},
 read: {encoding: cp1252, separator: ",", quote: '"', sheet: Data, header: 1, skip: [Total],
        footer: false, bad_lines: skip, decimal: ".", day_first: true, missing: [-999],
        columns: {postcode: category}, max_unpacked_mb: 50},
 database: {url: "sqlite:///shop.db", password_env: SHOP_PASSWORD, password_secret: shop},
 storage: {options: {anon: true}, secret: bucket},
 limits: {alerts_per_day: 50, rows_per_day: 300, max_share: 0.2, min_precision: 0.3,
          min_recall: 0.1},
 pool_check: {drift: 0.2, flagged_ratio: 2, unit_ratio: 9, emptied: 0.8, ignore: [amount]},
 learning: {estimator: local_polynomial, threads: 1, calibrate: false, calibrate_on: all,
            class_rate: 0.1, prior_correction: false, curve: true,
            local_polynomial: {smoothness: 1.5, degree: 1, bandwidth: theory}},
 gate: {tolerance: 0.01, when_unsure: keep, unsure_loss: 0.03},
 record: {enabled: false, inputs: false, columns: [plan], keep_days: 400}}
""")
LIST_KEYS = """
import json
from fbetacut.schemas.job import DEPLOYED, SECTIONS
kinds = {"train": DEPLOYED["train"], **SECTIONS}
print(json.dumps({flow: list(kind.model_fields) for flow, kind in kinds.items()}))
"""


def install_release():
    """An interpreter and an environment under which the release's code runs."""
    (code := MADE_IN / "code").mkdir(parents=True)
    source = subprocess.check_output(["git", "archive", COMMIT], cwd=HERE.parents[1])
    subprocess.run(["tar", "x"], input=source, cwd=code, check=True)
    (code / "sitecustomize.py").write_text("import socket\nsocket.gethostname = lambda: 'host'\n")
    (MADE_IN / "env").symlink_to(sys.prefix)
    chosen = {"PYTHONPATH": str(code), "FBETACUT_HOME": str(MADE_IN / "home"), "LOGNAME": "user"}
    return MADE_IN / "env/bin/python", new_user(MADE_IN) | chosen


def every_key(python, env):
    keys = json.loads(subprocess.check_output([python, "-P", "-c", LIST_KEYS], env=env))
    # A round trip, or YAML would write each repeated group as an alias.
    job = json.loads(json.dumps({f: {k: VALUES[k] for k in keys[f]} for f in keys}, default=str))
    for flow in job.keys() & DEPLOYED:
        job[flow]["schedule"] = LEAP_DAY
    job["study"]["out"] = "study"
    shared = {name: VALUES[name] for name in ("record", "record_folder")}
    top = {"format": 1, "confine": [".", "s3://bucket/exports"], **shared, **job.pop("train")}
    return yaml.safe_dump(top | job, sort_keys=False)


def table(rows, seed, month):
    frame = customers(rows, seed, first_id=1000 * seed).round(3)
    frame["day"] = [f"2025-{month:02}-{1 + 28 * n // rows:02}" for n in range(rows)]
    frame["value"] = np.random.default_rng(seed).integers(1, 4, rows)
    return frame


def write_tables(folder):
    first, second, third = table(500, 0, 1), table(200, 1, 2), table(200, 2, 3)
    save(first, folder / "labeled.csv")
    save(pd.concat([first, second]), folder / "labeled-2.csv")
    save(pd.concat([first, second, third]), folder / "labeled-3.csv")
    for name, seed in (("pool.csv", 3), ("pool-2.csv", 4)):
        save(table(800, seed, 3).drop(columns="churn"), folder / name)
    batches = {
        day: table(300, seed, 3).assign(day=day)
        for seed, day in ((5, "2025-03-04"), (6, "2025-03-05"))
    }
    for day, batch in batches.items():
        save(batch.drop(columns="churn"), folder / f"batch-{day}.csv")
    save(pd.concat(batches.values())[["id", "churn"]], folder / "late.csv")


def use_commands(folder, env):
    (answers := MADE_IN / "answers").mkdir()
    for name, line in {
        "train-1": "train",
        "train-2": "train labeled-2.csv --date 2025-03-02",
        "rethreshold": "rethreshold pool-2.csv --date 2025-03-03",
        "score-1": "score --date 2025-03-04",
        "rollback": "rollback --reason noisy",
        "score-2": "score --date 2025-03-05",
        "audit": "audit",
        "explain": "explain c0005003",
        "status": "status",
    }.items():
        done = run_command(*line.split(), "--config", "job.yaml", "--json", folder=folder, env=env)
        (answers / f"{name}.json").write_text(done.stdout)


def keep_deployments(folder, env):
    def keep(name, prefect, model):
        stored = {flow: prefect.deployment(f"{flow}/{model}") for flow in DEPLOYED}
        (MADE_IN / f"deployments/{name}.json").write_text(json.dumps(stored, indent=1))

    (MADE_IN / "deployments").mkdir()
    with serving(
        "--config", "job.yaml", "--config", "every-key.yaml", folder=folder, env=env
    ) as up:
        keep("up", up.prefect, "churn")
        keep("up-every-key", up.prefect, "every-key")
        up.prefect.call("POST", "work_pools/", {"name": "nightly", "type": "process"})
        run_command(
            "deploy", "--config", "job.yaml", "--work-pool", "nightly", folder=folder, env=env
        )
        keep("deploy", up.prefect, "churn")
    (folder / "up.log").unlink()


def shrink(home):
    """Leave out what nothing reads again: logs, Prefect's copy of its UI, and pictures."""
    for folder in (home / "logs", home / "prefect/ui", *home.glob("artifacts/**/plots")):
        shutil.rmtree(folder)
    for report in home.glob("artifacts/**/report.html"):
        report.write_bytes(re.sub(rb'"data:image[^"]*"', b'""', report.read_bytes()))
    for file in home.rglob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            database.execute("VACUUM")


def pack():
    private = {sys.prefix, str(HERE.parents[1]), f"{Path.home()}/."}
    for file in (file for name in STORED for file in (MADE_IN / name).rglob("*") if file.is_file()):
        if found := [text for text in private if text.encode() in file.read_bytes()]:
            raise SystemExit(f"{file} names this machine: {found}")
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for name in STORED:
            archive.add(MADE_IN / name, name, filter=_of_nobody)


def _of_nobody(file):
    file.uid, file.gid, file.uname, file.gname = 0, 0, "", ""
    return file


def main():
    python, env = install_release()
    FBETACUT[0] = python
    (folder := MADE_IN / "job").mkdir()
    write_tables(folder)
    (folder / "job.yaml").write_text(JOB)
    (folder / "every-key.yaml").write_text(every_key(python, env))
    use_commands(folder, env)
    keep_deployments(folder, env)
    script = shutil.copy(HERE / "make_estimators.py", MADE_IN)
    subprocess.run([python, script, MADE_IN / "estimators"], env=env, check=True)
    shrink(MADE_IN / "home")
    pack()
    shutil.rmtree(MADE_IN)  # or a test could read from here unnoticed


if __name__ == "__main__":
    main()
