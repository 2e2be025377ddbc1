"""Results as the flows return them, without a server."""

import datetime as dt

from fbetacut.core.audit.review import review
from fbetacut.core.backtest.standings import winner
from fbetacut.reports.backtest_wording import settings_to_paste
from fbetacut.schemas.results.audit import AuditResult
from fbetacut.schemas.results.backtest import BacktestResult
from fbetacut.schemas.results.commands import RunResult, ScoreResult
from fbetacut.schemas.settings.flows import BacktestSettings
from tests.core.audit.test_audit import FORECASTER, misses

RUN = {"model": "shop", "warnings": [], "run_id": "1", "run_url": "", "report": ""}


def ran(figures, **others):
    first = {"version": 1, "state": "champion", "champion": 1, "verdict": "first", "refused": False}
    return RunResult.model_construct(
        figures=figures, **RUN | first | {"grounds": "The gate's reason."} | others
    )


def audited(rows, **others):
    found = review(rows, FORECASTER, misses(rows))
    plain = {
        "beta": FORECASTER.beta,
        "verdict": "",
        "weighted": False,
        "retraining": None,
        "period": "day",
    }
    return AuditResult.of(found, **RUN | plain | others), found


def backtested(policies):
    best, job = winner(policies, False), BacktestSettings(labeled="l.csv", target="y", time="day")
    return BacktestResult(
        beta=1,
        weighted=False,
        policies=policies,
        recommended=best,
        recommendation="",
        settings=settings_to_paste(best, job),
        **RUN,
    )


def scored(**others):
    counts = {"rows": 400, "flagged": 57, "rejected": 0, "version": 1, "threshold": 0.25}
    plain = {"trial": False, "out": "flags.csv", "date": dt.date(2026, 3, 21), "table_key": "a"}
    return ScoreResult.model_construct(model="shop", rejects=None, **counts | plain | others)
