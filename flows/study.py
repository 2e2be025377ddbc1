import os

from prefect.task_runners import ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from fbetacut.core.theory.answers import as_table
from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.schemas.results.study import StudyResult
from fbetacut.schemas.settings.study import StudySettings
from fbetacut.tasks.study import plan_study, report_study, run_trials, summarise


@settings_flow
def study(settings: StudySettings) -> StudyResult:
    """Measure how fast the excess F-score falls, where the best classifier is known."""
    # The batches fill the cores, so BLAS's own threads would only spin.
    with tracked_run(settings, experiment=f"{settings.model}-study") as run, threadpool_limits(1):
        # One cell at a time, so that an error or a Ctrl-C leaves no long queue to drain.
        batches = (done for cell in plan_study(settings) for done in run_trials.map(cell).result())
        outcomes = as_table(outcome for batch in batches for outcome in batch)
        return report_study(run, summarise(outcomes, settings), outcomes, settings)


# Prefect would start every batch at once, and each holds its samples in memory.
study.task_runner = ThreadPoolTaskRunner(max_workers=min(os.cpu_count() or 1, 4))  # type: ignore[assignment]
