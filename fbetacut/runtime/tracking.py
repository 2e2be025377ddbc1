"""Give each flow run its MLflow run, whether it succeeds or not."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Protocol
from uuid import UUID

import httpx
from prefect.artifacts import create_link_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.runtime import flow_run
from prefect.states import Crashed

from fbetacut import __version__
from fbetacut.core.base.findings import InvalidDataError
from fbetacut.io.faults import in_words
from fbetacut.io.process_names import end_with_supervisor, this_process
from fbetacut.registry.faults import SilenceError
from fbetacut.registry.runs import Run, has_experiment
from fbetacut.registry.versions import Registry
from fbetacut.reports.markdown import validation_report
from fbetacut.runtime import dead_runs
from fbetacut.runtime.dead_runs import close_dead_runs
from fbetacut.runtime.notifications import report_ending, run_address
from fbetacut.runtime.prefect_client import without_retries
from fbetacut.runtime.run_form import for_reader
from fbetacut.schemas.settings.flows import ModelSettings, RethresholdSettings, ScoreSettings
from fbetacut.schemas.settings.labels import AuditSettings, SelectSettings


def claim_run(run: FlowRun) -> None:
    """Put this process's name to its Prefect run, and close the runs of processes that died."""
    end_with_supervisor()
    with get_client(sync_client=True) as client:
        dead_runs.adopt(client, run)
        for dead in dead_runs.close_dead(client):
            # Its runner may be about to notice, but calls no hook for a run that is closed.
            if run.deployment_id and dead.deployment_id:
                flow = client.read_flow(dead.flow_id)
                report_ending(flow.name, dead, Crashed(message=dead_runs.DIED))


@contextmanager
def tracked_run(settings: ModelSettings, experiment: str | None = None) -> Iterator[Run]:
    """The two runs link to each other."""
    flow, page = flow_run.flow_name, run_address(flow_run.id)
    if _needs_a_version(settings):
        _check_model(settings.model)
    tags = {
        "flow": flow,
        "model": settings.model,
        "process": this_process(),
        "fbetacut_version": __version__,
        "prefect_flow_run_id": flow_run.id,
        "prefect_url": page,
        "mlflow.note.content": f"[Open this run in Prefect]({page})",
    }
    run = Run.start(experiment or settings.model, flow, settings.flat(), tags)
    try:
        create_link_artifact(run.url, "Open this run in MLflow", key="mlflow-run")
        close_dead_runs(settings, dead_runs.has_ended)
        if not isinstance(settings, ScoreSettings):  # which writes there before it flags, if at all
            run.check_artifact_store()
        yield run
    except SilenceError:
        raise  # the next command closes the run
    except BaseException as error:
        with suppress(Exception):  # if MLflow is what failed, the first error says so
            _record_failure(run, error)
        raise
    run.end()


class Input(Protocol):
    @property
    def fingerprint(self) -> str: ...


def tag_inputs(run: Run, tables: Mapping[str, Input]) -> dict[str, str]:
    """The fingerprints by role. A table that the run does not have has none."""
    found = {role: table.fingerprint for role, table in tables.items() if table.fingerprint}
    run.tag({f"fingerprint.{role}": fingerprint for role, fingerprint in found.items()})
    return found


def _needs_a_version(settings: ModelSettings) -> bool:
    if isinstance(settings, SelectSettings):
        return settings.purpose == "measure" or settings.version is not None
    return isinstance(settings, ScoreSettings | RethresholdSettings | AuditSettings)


def _check_model(model: str) -> None:
    """Before an experiment is made, which a mistyped name would leave behind."""
    if (registry := Registry(model)).read() is None and not has_experiment(model):
        registry.resolve()


def _record_failure(run: Run, error: BaseException) -> None:
    if not isinstance(error, Exception):
        ending = "cancelled" if _was_cancelled(error) else "killed"
        run.end_badly(ending, f"The run was {ending}.", "KILLED")
        return
    if isinstance(error, InvalidDataError):
        run.log_files({"validation.md": validation_report(error.findings)})
    run.end_badly("failed", for_reader(str(in_words(error))) or type(error).__name__, "FAILED")


def _was_cancelled(error: BaseException) -> bool:
    """By Ctrl-C, or in Prefect, whose signal is the same as any other's."""
    if isinstance(error, KeyboardInterrupt):
        return True
    with suppress(httpx.HTTPError), without_retries(), get_client(sync_client=True) as client:
        return client.read_flow_run(UUID(flow_run.id)).state_type in ("CANCELLING", "CANCELLED")
    return False
