"""The steps of the study."""

from functools import partial

import pandas as pd
from threadpoolctl import threadpool_limits

from fbetacut.core.theory import answers
from fbetacut.core.theory.answers import Answers
from fbetacut.core.theory.plan import Question, TrialGroup, cells_for, split_repeats
from fbetacut.core.theory.trials import TrialResult
from fbetacut.io.report_folder import check_study_folder, prepare_folder, write_files
from fbetacut.io.secrets import redact
from fbetacut.registry.runs import Run
from fbetacut.reports.study import study_files, study_summary
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import io_step, say, step
from fbetacut.schemas.results.study import CellResult, StudyResult
from fbetacut.schemas.settings.study import StudySettings
from fbetacut.tasks.destination import job_paths

_SUBJECTS: dict[Question, str] = {
    "rates": "Slopes and bisection",
    "pool": "Pool sizes",
    "lightgbm": "LightGBM",
}


@step
def plan_study(settings: StudySettings) -> list[list[TrialGroup]]:
    """For each question and cell, the batches of its repeats."""
    if settings.out:
        check_study_folder(settings.out, job_paths(), settings.overwrite)
        prepare_folder(settings.out)  # now, and not after minutes of work
    ratios, plan = settings.pool_question.ratios, []
    for question in (asked for asked in _SUBJECTS if asked not in settings.skip):
        for cell in cells_for(question, settings.parsed_cells):
            sizes, repeats = settings.design(question, cell)
            batch = partial(TrialGroup, question, cell, settings.beta, settings.seed, sizes)
            plan.append([batch(part, ratios) for part in split_repeats(question, repeats)])
    return plan


@partial(step, task_run_name="{batch}")
def run_trials(batch: TrialGroup) -> list[TrialResult]:
    if batch.repeats.start == 0:
        say(f"{_SUBJECTS[batch.question]}: {batch.cell}")
    with threadpool_limits(1, "openmp"):  # its limit holds for one thread only
        return batch.run()


@step
def summarise(outcomes: pd.DataFrame, settings: StudySettings) -> Answers:
    return answers.summarise(outcomes, settings.parsed_cells)


@io_step
def report_study(
    run: Run, answers: Answers, outcomes: pd.DataFrame, settings: StudySettings
) -> StudyResult:
    say("Writing the report")
    files = study_files(answers, settings) | {"trials.csv": outcomes.to_csv(index=False)}
    run.log_metrics(metrics := answers.metrics())
    run.log_files(files)
    if settings.out:
        write_files(settings.out, files)
    result = StudyResult(
        beta=settings.beta,
        cells=[CellResult.of(rate) for rate in answers.rates],
        metrics=metrics,
        answers=answers,
        run_id=run.id,
        run_url=run.url,
        report=run.locate("report.html"),
        tracking_uri=redact(run.client.tracking_uri),
    )
    show_summary(study_summary(result))
    return result
