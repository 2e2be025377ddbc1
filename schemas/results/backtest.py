"""What a backtest returns."""

from pydantic import BaseModel

from fbetacut.core.backtest.standings import Standing


class BacktestResult(BaseModel):
    """`recommended` is None where no policy is clearly better than the default."""

    model: str
    beta: float
    policies: dict[str, Standing]
    recommended: str | None
    recommendation: str
    settings: str
    warnings: list[str]
    run_id: str
    run_url: str
    report: str
