from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tag_inputs, tracked_run
from fbetacut.runtime.workers import open_workers
from fbetacut.schemas.results.commands import SelectResult
from fbetacut.schemas.settings.labels import SelectSettings
from fbetacut.tasks.data import split_table
from fbetacut.tasks.download import offer_download
from fbetacut.tasks.select import (
    Choice,
    choose_to_learn,
    choose_to_measure,
    keep_selection,
    one_at_a_time,
    plan_round,
    prepare,
    report_selection,
    write_sheet,
)


@settings_flow
def select(settings: SelectSettings) -> SelectResult:
    """Choose the next rows to label, and write them as a sheet to fill in."""
    with (
        tracked_run(settings, f"{settings.model} selections") as run,
        one_at_a_time(settings.model),
        open_workers(settings) as workers,
    ):
        start = prepare(settings)
        source = split_table(settings.table, start.contract.layout, settings, workers)
        tag_inputs(run, {"table": source})
        plan = plan_round(run, start, source)
        if plan.repeated:
            choice = Choice(plan.repeated, [])
        else:
            choose = choose_to_learn if settings.purpose == "learn" else choose_to_measure
            choice = choose(start, plan, source, workers)
            keep_selection(start, choice)
        remarks = write_sheet(start, choice.chosen)
        offer_download(run, start.sheet.out, settings)
        return report_selection(run, start, plan, choice, remarks)
