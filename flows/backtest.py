from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.settings.flows import BacktestSettings
from fbetacut.tasks.backtest import (
    compare_policies,
    load_history,
    replay_period,
    report_backtest,
    start_replay,
)


@settings_flow
def backtest(settings: BacktestSettings) -> BacktestResult:
    """Replay the labeled history period by period, and compare the job with other policies."""
    with tracked_run(settings, f"{settings.model} backtests") as run:
        timeline, findings = load_history(run, settings)
        replay = start_replay(timeline, settings)
        steps = [replay_period(replay, period, timeline.names) for period in timeline.scored]
        return report_backtest(run, compare_policies(steps), findings, settings)
