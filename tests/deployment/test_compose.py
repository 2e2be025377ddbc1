"""The compose file's own commands and environment, run natively on a real PostgreSQL."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from secrets import token_hex
from types import SimpleNamespace
from urllib.parse import urlparse

import httpx
import psycopg
import pytest

from fbetacut.runtime.servers.processes import Child, claim_port
from tests.commands import Prefect, eventually, new_user, run_command
from tests.services import program
from tests.tables import customers, save

DOCKER = Path(__file__).parents[2] / "docker"
PASSWORDS = ["POSTGRES_PASSWORD", "PREFECT_PASSWORD", "MLFLOW_PASSWORD", "MLFLOW_SECRET_KEY"]


def compose_config(variables):
    plugins = [Path(root, "docker/cli-plugins") for root in ("/usr/libexec", "/usr/local/lib")]
    compose = [program("docker-compose", folders=[*plugins, Path.home() / ".docker/cli-plugins"])]
    command = [*compose, "-f", DOCKER / "compose.yaml", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_passwords_are_required_and_ports_stay_on_loopback():
    given = dict.fromkeys(PASSWORDS, "x")
    for name in PASSWORDS:
        assert f"set {name}" in compose_config(given | {name: ""}).stderr
    services = json.loads(compose_config(given).stdout)["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2
    assert all("healthcheck" in service for service in services)


@pytest.fixture(scope="module")
def stack(postgres, tmp_path_factory):
    """Only names, ports and folders are translated, as Docker would."""
    folder, database = tmp_path_factory.mktemp("compose"), urlparse(postgres)
    secrets = {name: token_hex(10) for name in PASSWORDS} | {PASSWORDS[0]: database.password}
    services = json.loads(compose_config(secrets | {"FBETACUT_JOB": "job.yaml"}).stdout)["services"]
    with psycopg.connect(postgres, autocommit=True) as connection:
        for statement in re.findall(r"CREATE .*;", (DOCKER / "databases.sql").read_text()):
            connection.execute(statement)
    save(customers(400), folder / "labeled.csv")
    (folder / "job.yaml").write_text("model: churn\nlabeled: labeled.csv\ntarget: churn\nid: id")
    ports = {"5432": database.port} | {port: claim_port() for port in ("4200", "5000", "8080")}

    def native(text, service):
        for volume in services[service].get("volumes", []):
            if volume.get("read_only") and text == volume["target"]:
                return volume["source"]
        text = re.sub(r"\b(postgres|prefect|mlflow)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"(?:^|(?<=:))({'|'.join(ports)})\b", lambda p: str(ports[p[0]]), text)
        return re.sub("^/jobs", str(folder), re.sub("^/data", str(folder / service), text))

    with ExitStack() as running:
        for wave in (["prefect", "mlflow"], ["runner"]):
            checks, started = [], running.enter_context(ExitStack())
            for name in wave:
                service = services[name]
                (folder / name).mkdir()
                env = new_user(folder) | {
                    key: native(value, name) for key, value in service["environment"].items()
                }
                command = [native(word, name) for word in service["command"]]
                in_its_volume = ["sh", "-c", 'cd "$0" && exec "$@"', str(folder / name), *command]
                child = Child(name, in_its_volume, env, folder / f"{name}.log", grace=30)
                test = [native(word, name) for word in service["healthcheck"]["test"][1:]]
                checks.append((started.enter_context(child), test))
            for child, test in checks:
                child.wait_until_healthy(re.search(r"http://[^']+", test[-1])[0])
                subprocess.run(test, check=True)
        login = ("admin", secrets["PREFECT_PASSWORD"])
        yield SimpleNamespace(
            prefect=Prefect(env["PREFECT_UI_URL"].removesuffix("/v2"), login),
            mlflow=env["MLFLOW_TRACKING_URI"],
            allowed_hosts=services["mlflow"]["environment"]["MLFLOW_SERVER_ALLOWED_HOSTS"],
            runner=services["runner"]["environment"],
            runner_process=started,
            secrets=secrets,
            folder=folder,
            env=env,
        )


def test_both_servers_ask_for_a_password(stack):
    assert httpx.post(f"{stack.prefect.address}/api/flow_runs/filter").status_code == 401
    assert httpx.get(f"{stack.mlflow}/api/2.0/mlflow/registered-models/search").status_code == 401
    assert urlparse(stack.runner["MLFLOW_TRACKING_URI"]).netloc in stack.allowed_hosts.split(",")


def test_the_runner_trains_and_a_work_pool_scores(stack):
    prefect, folder = stack.prefect, stack.folder
    assert prefect.ending(prefect.start("train/churn"))["type"] == "COMPLETED"

    env = {key: value for key, value in stack.env.items() if "RUNNER" not in key}
    outside = prefect.start("train/churn", labeled=str(folder.parent / "other.csv"))
    assert "confines its runs" in prefect.ending(outside)["message"]
    prefect.call("POST", "work_pools/", {"name": "ml", "type": "process"} | _process_template())
    words = "deploy", "--config", "job.yaml", "--work-pool", "ml"
    deploy = partial(run_command, *words, folder=folder, env=env, forked=True)
    assert "set record_folder" in deploy(status=2).stderr
    assert prefect.deployment("score/churn")["work_pool_name"] is None
    with (folder / "job.yaml").open("a") as job:
        job.write("\nrecord_folder: record")
    stack.runner_process.close()  # or it would take the pool's run
    deploy()
    run = prefect.start("score/churn", file="labeled.csv", out="scored.csv")
    worker = ["prefect", "worker", "start", "--pool", "ml"]
    with Child("The worker", worker, env, folder / "worker.log"):
        assert prefect.ending(run)["type"] == "COMPLETED"
    assert prefect.run(run)["work_pool_name"] == "ml"
    assert len((folder / "scored.csv").read_text().splitlines()) == 401
    assert len([*folder.glob("record/churn/*/_batch.json")]) == 1

    logs = "".join(log.read_text() for log in folder.glob("*.log"))
    logs += str(eventually(lambda: prefect.call("POST", "logs/filter")))
    assert not [secret for secret in stack.secrets.values() if secret in logs]


def _process_template():
    from prefect.workers.process import ProcessWorker

    return {"base_job_template": ProcessWorker.get_default_base_job_template()}
