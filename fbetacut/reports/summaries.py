"""The summary of any flow's result."""

from importlib import import_module

from pydantic import BaseModel

from fbetacut.reports.summary import Summary

# By name, since some of these results and modules are slow to import.
_MODULES = {
    "RunResult": "train_wording",
    "ScoreResult": "score",
    "SelectResult": "selection",
    "ChampionResult": "status",
    "AuditResult": "audit_wording",
    "BacktestResult": "backtest_wording",
    "StudyResult": "study",
}


def summary_of(result: BaseModel) -> Summary:
    """A result that has no wording of its own is told by its fields."""
    if module := _MODULES.get(type(result).__name__):
        return import_module(f"fbetacut.reports.{module}").summarise(result)
    fields = result.model_dump(mode="json")
    return Summary("good", "Done.", [f"{name}: {value}" for name, value in fields.items()])
