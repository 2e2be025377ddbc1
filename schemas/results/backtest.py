"""What a backtest returns."""

from pydantic import BaseModel

from fbetacut.core.backtest.standings import Standing


class BacktestResult(BaseModel):
    model: str
    """The registered model's name."""
    beta: float
    """How many times more recall matters than precision."""
    weighted: bool
    """Whether rows count by the weight column."""
    policies: dict[str, Standing]
    """How each policy did, by its name."""
    recommended: str | None
    """The policy that is clearly better than the default, if one is."""
    recommendation: str
    """The advice in sentences."""
    settings: str
    """The lines for the job file that follow that advice."""
    warnings: list[str]
    """What the run warned of."""
    run_id: str
    """The id of the MLflow run."""
    run_url: str
    """The run's page in MLflow."""
    report: str
    """Where the HTML report lies."""
