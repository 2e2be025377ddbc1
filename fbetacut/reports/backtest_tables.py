"""A backtest in tables, for the terminal, Prefect and the report alike."""

from fbetacut.reports.terminal import console, table
from fbetacut.reports.wording import decimal, f_name
from fbetacut.schemas.backtest import BacktestResult


def policies(result: BacktestResult) -> list[list[str]]:
    """A header, then the default, then the others from the best down."""
    header = ["Policy", f_name(result.beta), "Against default", "90% interval", "Alerts"]
    ranked = sorted(result.policies.items(), key=lambda p: (p[0] != "default", -p[1].fscore))
    rows = [header]
    for name, found in ranked:
        gain, bounds = "", ""
        if name != "default":
            gain = f"{found.gain:+z.3f}"
            bounds = " to ".join(f"{end:+z.3f}" for end in found.gain_interval or ())
        shown = f"{name} (ceiling)" if name == "hindsight" else name
        rows.append([shown, decimal(found.fscore), gain, bounds, f"{found.flagged:,.0f}"])
    return rows


def periods(result: BacktestResult) -> list[list[str]]:
    """A header, then the default's periods."""
    f = f_name(result.beta)
    return [["From", "Rows", "Verdict", "Threshold", "Alerts", f"Expected {f}", f]] + [
        [
            each.period,
            f"{each.rows:,}",
            str(each.verdict).replace("_", " "),
            "no champion" if each.threshold is None else decimal(each.threshold),
            f"{each.flagged:,}",
            "" if each.expected_fscore is None else decimal(each.expected_fscore),
            decimal(each.fscore),
        ]
        for each in result.policies["default"].periods
    ]


def show_backtest(result: BacktestResult) -> None:
    out = console()
    out.print(f"\nMeans over {len(result.policies['default'].periods)} periods:", style="bold")
    out.print(table(policies(result), numbers_from=1), soft_wrap=False)
    out.print(result.recommendation, style="green")
    out.print(f"\nFor the job file, in place of any such keys:\n\n{result.settings}")
    out.print(f"Report: {result.report}")
