"""The release's job files mean what they meant, and its deployments still run."""

import os

import pytest
from prefect.flows import load_flow_from_entrypoint

from fbetacut.core.base.section import Section
from fbetacut.io.job_file import read_job
from fbetacut.runtime.deployments import deployments, load_flow
from fbetacut.schemas.settings.flow_table import FLOWS
from fbetacut.schemas.settings.study import StudySettings
from tests.commands import Prefect
from tests.compatibility.make_release import DEPLOYED, VALUES
from tests.compatibility.upgraded import assert_holds
from tests.forks import run_module

# The release took these under `audit` and `backtest` too, where they did nothing.
WITHOUT_EFFECT = {"scheduler", "work_folder", "partition_rows"}


@pytest.mark.parametrize(("file", "stored"), [("job", "up"), ("every-key", "up-every-key")])
def test_a_job_file_gives_the_deployments_that_it_gave(upgraded, file, stored):
    now = {each.flow_name: each for each in deployments(read_job(upgraded.job / f"{file}.yaml"))}
    for flow in DEPLOYED:
        then = upgraded.stored(f"deployments/{stored}")[flow]
        gone = WITHOUT_EFFECT if flow in ("audit", "backtest") else set()
        parameters = {key: value for key, value in then["parameters"].items() if key not in gone}
        # A section that has its defaults is left out, and so is closed in the form.
        defaults = {
            name: field.default for name, field in FLOWS[flow].settings.model_fields.items()
        }
        closed = {
            n: d.model_dump(mode="json") for n, d in defaults.items() if isinstance(d, Section)
        }
        assert_holds(closed | now[flow].parameters, parameters, flow)
        form = load_flow(flow).parameters.properties
        assert then["parameter_openapi_schema"]["properties"].keys() - gone <= form.keys()
        assert now[flow].name == then["name"]
        schedules = [each.schedule.model_dump() for each in now[flow].schedules or []]
        assert_holds(schedules, [each["schedule"] for each in then["schedules"]], flow)


def test_a_job_files_study_is_read(upgraded):
    study = read_job(upgraded.job / "every-key.yaml").settings(StudySettings).model_dump()
    named = ("cells", "sizes", "repeats", "gap_sizes", "skip", "pool_question", "lightgbm_question")
    assert_holds(study, {name: VALUES[name] for name in named})


@pytest.fixture
def run_stored(upgraded, prefect_server):
    """Put a deployment back into Prefect, and run it as a worker does."""
    prefect = Prefect(os.environ["PREFECT_API_URL"].removesuffix("/api"))
    fields = ("name", "entrypoint", "parameters", "parameter_openapi_schema", "job_variables")

    def run(by, flow, **parameters):
        stored = upgraded.stored(f"deployments/{by}")[flow]
        of_flow = {"flow_id": prefect.call("POST", "flows/", {"name": flow})["id"]}
        prefect.call("POST", "deployments/", {key: stored[key] for key in fields} | of_flow)
        run_id = prefect.start(f"{flow}/churn", **parameters)
        env = upgraded.env | stored["job_variables"].get("env", {})
        done = run_module("prefect.engine", [run_id], upgraded.folder, env)
        assert prefect.run(run_id)["state_type"] == "COMPLETED", done.stderr

    return run


def test_a_work_pools_deployment_scores_as_it_did(upgraded, run_stored):
    (upgraded.job / "scored-2025-03-05.csv").unlink()
    run_stored("deploy", "score", date="2025-03-05")
    upgraded.assert_scored_as_then("scored-2025-03-05.csv")


def test_a_work_pools_deployments_make_versions(upgraded, run_stored):
    run_stored("deploy", "rethreshold", date="2025-03-31", beta=1)
    run_stored("deploy", "train", date="2025-03-31", beta=1)
    added = upgraded.ask("status")["versions"][3:]
    assert [(each["flow"], each["beta"]) for each in added] == [("rethreshold", 1), ("train", 1)]


@pytest.mark.parametrize(("flow", "given"), [("audit", {}), ("backtest", {"periods": 3})])
def test_a_deployment_runs_with_the_parameters_that_had_no_effect(
    upgraded, run_stored, flow, given
):
    stored = upgraded.stored("deployments/up-every-key")[flow]["parameters"]
    reports = {*upgraded.home.rglob("report.html")}
    run_stored("up", flow, **given, **{name: stored[name] for name in WITHOUT_EFFECT})
    assert len({*upgraded.home.rglob("report.html")} - reports) == 1
    assert upgraded.metrics_not_logged(flow, f"churn {flow}s") == set()


@pytest.mark.parametrize("flow", DEPLOYED)
def test_each_entrypoint_leads_to_its_flow(upgraded, flow):
    entrypoint = upgraded.stored("deployments/deploy")[flow]["entrypoint"]
    assert load_flow_from_entrypoint(entrypoint, use_placeholder_flow=False).name == flow
