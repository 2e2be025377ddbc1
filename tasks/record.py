"""Make a run's result into a version, and store that with the MLflow run."""

from dataclasses import dataclass, replace

from fbetacut.core.frames import Reference
from fbetacut.core.probability.reasons import Background
from fbetacut.core.result import Result
from fbetacut.registry.pyfunc import log_model
from fbetacut.registry.run_figures import log_figures
from fbetacut.registry.runs import Run
from fbetacut.registry.saved_model import SavedModel
from fbetacut.registry.version_data import VersionData
from fbetacut.reports import markdown
from fbetacut.runtime.step import io_step, say
from fbetacut.schemas.settings.flows import RethresholdSettings, TrainSettings
from fbetacut.schemas.tables.training import TrainingData


@dataclass(frozen=True)
class NewVersion:
    """What a run offers to the registry."""

    result: Result
    model: SavedModel
    data: VersionData

    @classmethod
    def trained(
        cls, result: Result, inputs: TrainingData, data: VersionData, settings: TrainSettings
    ) -> "NewVersion":
        model = SavedModel(
            result.rule,
            inputs.classes,
            inputs.screened.roles(settings.roles),
            Background.of(inputs.sample),
            settings.limits.stated,
            Reference(data.training, data.pool, settings.pool_check.ignore),
        )
        return cls(result, model, data)

    @classmethod
    def rethresholded(
        cls, result: Result, parent: SavedModel, data: VersionData, settings: RethresholdSettings
    ) -> "NewVersion":
        model = replace(
            parent,
            rule=result.rule,
            limits=settings.limits.over(parent.limits).stated,
            reference=Reference(data.training, data.pool, settings.pool_check.ignore),
        )
        return cls(result, model, data)


@io_step
def record(run: Run, new: NewVersion) -> None:
    say("Recording the model")
    log_figures(run, new.result.figures)
    run.log_files({"validation.md": markdown.validation_report(new.result.findings)})
    new.data.log(run)
    log_model(run, new.model)
