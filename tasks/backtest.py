"""The steps of a backtest."""

from functools import partial

from fbetacut.core import procedure
from fbetacut.core.backtest import standings
from fbetacut.core.backtest.replay import PolicyResult, Replay
from fbetacut.core.backtest.standings import Standing
from fbetacut.core.backtest.timeline import Timeline
from fbetacut.core.base.findings import Finding
from fbetacut.partitions.inputs import read_input
from fbetacut.registry.runs import Run
from fbetacut.reports import backtest, backtest_wording
from fbetacut.reports.wording import f_name
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import io_step, run_time, say, say_findings, step
from fbetacut.runtime.tracking import tag_inputs
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.settings.flows import BacktestSettings
from fbetacut.schemas.tables.backtest import check_history, plan_of


@io_step
def load_history(run: Run, settings: BacktestSettings) -> tuple[Timeline, list[Finding]]:
    table = read_input(settings.labeled, settings, run_time(settings).date())
    tag_inputs(run, {"labeled": table})
    timeline, findings = check_history(table, settings)
    say_findings(findings)
    return timeline, findings


def start_replay(timeline: Timeline, settings: BacktestSettings) -> Replay:
    fit = procedure.fitter(settings)
    return Replay(timeline, plan_of(settings, fit))


@partial(step, task_run_name="replay period {period}")
def replay_period(replay: Replay, period: int, names: list[str]) -> dict[str, PolicyResult]:
    say(f"Period {period + 1} of {len(names)}, from {names[period]}")
    return replay.step(period)


@step
def compare_policies(steps: list[dict[str, PolicyResult]]) -> dict[str, Standing]:
    return standings.compare_policies(steps)


@io_step
def report_backtest(
    run: Run, policies: dict[str, Standing], findings: list[Finding], settings: BacktestSettings
) -> BacktestResult:
    best = standings.winner(policies, bool(settings.limits.stated))
    say_findings(remarks := backtest_wording.remarks(policies))
    result = BacktestResult(
        model=settings.model,
        beta=settings.beta,
        weighted=settings.weight is not None,
        policies=policies,
        recommended=best,
        recommendation="",
        settings=backtest_wording.settings_to_paste(best, settings),
        warnings=[str(finding) for finding in findings + remarks],
        run_id=run.id,
        run_url=run.url,
        report=run.locate("report.html"),
    )
    result.recommendation = " ".join(backtest_wording.summarise(result).sentences())
    periods = policies["default"].periods
    run.rename(f"backtest {f_name(settings.beta)} {len(periods)} periods")
    run.tag({"recommended": best or "default"})
    means = {f"fscore_{name}": standing.fscore for name, standing in policies.items()}
    run.log_metrics(means | {"fscore": policies["default"].fscore})
    by_period = zip(*(standing.periods for standing in policies.values()), strict=True)
    run.log_series(
        [
            {
                f"period.{n}": r.fscore
                for n, r in zip(policies, results, strict=True)
                if r.fscore is not None
            }
            for results in by_period
        ]
    )
    run.log_files(backtest.backtest_files(result))
    show_summary(backtest.backtest_summary(result))
    return result
