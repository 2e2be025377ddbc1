"""Every flow. Job files, deployments, schedules, run forms and commands are made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fbetacut.schemas.settings.flows import (
    BacktestSettings,
    ChangeSettings,
    DataSettings,
    ModelSettings,
    PromoteSettings,
    RethresholdSettings,
    RollbackSettings,
    ScoreSettings,
    TrainSettings,
)
from fbetacut.schemas.settings.labels import AuditSettings, SelectSettings
from fbetacut.schemas.settings.study import StudySettings


@dataclass(frozen=True)
class FlowEntry:
    """With `has_section`, a job file may hold its settings under its name.

    `dropped` are settings that it once took. Job files and deployments that hold them still run.
    `stand_ins` gives, for a setting that its section lacks, the job's setting to take instead.
    `first` are the fields that people change most, which open its run form.
    """

    settings: type[ModelSettings]
    has_section: bool = True
    is_deployed: bool = True
    dropped: tuple[str, ...] = ()
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    first: tuple[str, ...] = ()

    @property
    def takes_schedule(self) -> bool:
        """A schedule needs a time zone, and a missed day is made up for by its date."""
        return self.is_deployed and issubclass(self.settings, DataSettings)


_PARTITIONING = ("scheduler", "work_folder", "partition_rows")

# The settings and the schedule of this flow stand at a job file's top level.
TOP_LEVEL = "train"
FLOWS = {
    "train": FlowEntry(
        TrainSettings, has_section=False, first=("labeled", "pool", "beta", "date", "force")
    ),
    "rethreshold": FlowEntry(RethresholdSettings, first=("pool", "beta", "date", "force")),
    "score": FlowEntry(ScoreSettings, first=("file", "out", "date", "version")),
    "select": FlowEntry(
        SelectSettings, stand_ins={"table": "pool"}, first=("count", "purpose", "table", "out")
    ),
    "audit": FlowEntry(
        AuditSettings,
        dropped=_PARTITIONING,
        stand_ins={"labels": "verdicts"},
        first=("labels", "date", "period", "segment", "retrain"),
    ),
    "backtest": FlowEntry(
        BacktestSettings, dropped=_PARTITIONING, first=("labeled", "time", "periods", "label_delay")
    ),
    "promote": FlowEntry(PromoteSettings, has_section=False, first=("version", "reason")),
    "rollback": FlowEntry(RollbackSettings, has_section=False, first=("reason", "from_version")),
    "unpin": FlowEntry(ChangeSettings, has_section=False, first=("reason",)),
    "study": FlowEntry(StudySettings, is_deployed=False),
}


def deployed_flows() -> list[str]:
    return [name for name, flow in FLOWS.items() if flow.is_deployed]


def job_sections() -> dict[str, FlowEntry]:
    return {name: flow for name, flow in FLOWS.items() if flow.has_section}


def module_of(flow: str) -> str:
    """It holds the flow as the function of the same name."""
    return f"fbetacut.flows.{flow}"
