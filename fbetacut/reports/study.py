"""The study's tables and report, for the terminal, Prefect and HTML alike."""

from collections.abc import Iterable

from fbetacut.core.base.findings import counted
from fbetacut.core.theory.answers import AGREEMENT, Answers, Rate, StudyEstimate
from fbetacut.reports import markdown, terminal
from fbetacut.reports.html import render, report_files
from fbetacut.reports.study_plots import draw_study
from fbetacut.reports.summary import Rows, Section, Step, Summary
from fbetacut.reports.wording import f_name, terms
from fbetacut.schemas.results.study import StudyResult
from fbetacut.schemas.settings.study import StudySettings

_NONE = "–"


def summarise(result: StudyResult) -> Summary:
    return _summary(result.answers, result.beta)


def _summary(answers: Answers, beta: float) -> Summary:
    judged = [rate for rate in answers.rates if rate.cell.theory is not None]
    agreeing = sum(bool(rate.agrees) for rate in judged)
    headline = "The theory predicts no speed of learning for these cases."
    if judged:
        headline = (
            f"In {agreeing} of {counted(len(judged), 'case')}, more labels helped as fast as the "
            "theory predicts."
        )
    method = (
        f"Each case, or cell, is made-up data whose best possible {f_name(beta)} is known. The "
        "study measures how far a model falls short of that, its excess, as its labels grow."
    )
    lines = [terms(beta), method]
    if agreeing == len(judged):
        return Summary("good", headline, lines, [Step("Nothing is needed: no model has changed.")])
    again = "Try the other cases with larger `--sizes` and more `--repeats`."
    return Summary("attention", headline, lines, [Step(again)])


def verdict(answers: Answers) -> str:
    judged = [rate for rate in answers.rates if rate.cell.theory is not None]
    if not judged:
        return "No cell has a finite margin, so the theory predicts no slope."
    missed = [str(rate.cell) for rate in judged if not rate.agrees]
    sentence = (
        f"In {len(judged) - len(missed)} of {len(judged)} cells with a finite margin, the fitted "
        f"slope is within {AGREEMENT} of the theory."
    )
    return f"{sentence} Not in: {'; '.join(missed)}." if missed else sentence


def pool_verdict(answers: Answers) -> str:
    ratios, effects = answers.pools[0].ratios, answers.pools
    shown = [i for i, ratio in enumerate(ratios) if ratio in (ratios[0], 1, ratios[-1])]
    columns = {_pool_size(ratios[i]): [e.over_true(e.pools[i]) for e in effects] for i in shown}
    columns["a cut tuned on labels"] = [effect.over_true(effect.tuned) for effect in effects]
    spans = [f"{_span(multiples)} for {name}" for name, multiples in columns.items()]
    return f"Excess as a multiple of that at the true θ*: {'; '.join(spans)}."


def bisection_verdict(answers: Answers) -> str:
    ratios = (rate.rough_over_exact for rate in answers.rates if rate.cell.theory is not None)
    span = _span(ratio.value for ratio in ratios if ratio)
    return f"Excess of a rough threshold as a multiple of the exact one's: {span}."


def lightgbm_verdict(answers: Answers) -> str:
    finite = (found for found in answers.comparisons if found.cell.theory is not None)
    ratios = [found.lightgbm_over_local for found in finite if found.lightgbm_over_local]
    span = _span(ratio.value for ratio in ratios)
    said = f"LightGBM's excess as a multiple of the local polynomial's, at finite margins: {span}."
    if not ratios:
        return said
    better, worse = sum(r.high < 1 for r in ratios), sum(r.low > 1 for r in ratios)
    return (
        f"{said} By the intervals it is better in {better}, worse in {worse} and undecided in "
        f"{len(ratios) - better - worse} of these cells."
    )


def slopes(answers: Answers) -> Rows:
    header = ["Cell", "Shape", "Slope (90%)", "Theory", "Yan et al.", "Agrees"]
    return [header] + [
        [
            str(rate.cell).removesuffix(", bumps"),
            rate.cell.shape,
            _with_interval(rate.exact.slope),
            _number(rate.cell.theory),
            _number(rate.cell.earlier_bound),
            {True: "yes", False: "no", None: _NONE}[rate.agrees],
        ]
        for rate in answers.rates
        if rate.cell.theory is not None
    ]


def gap(rate: Rate) -> Rows:
    header = ["Labels", "Mean excess", "Slope from the size before", "Repeats with no mistake"]
    columns = rate.exact.labels, rate.exact.excess, [None, *rate.local_slopes], rate.flawless_share
    return [header] + [
        [f"{labels:,}", _small(excess.value), _number(slope), f"{flawless:.1%}"]
        for labels, excess, slope, flawless in zip(*columns, strict=True)
    ]


def gaps(answers: Answers) -> dict[str, Rows]:
    return {str(rate.cell): gap(rate) for rate in answers.rates if rate.cell.theory is None}


def pools(answers: Answers, measure: str) -> Rows:
    """`measure` is "excess" or "threshold_error"; the true θ* has no error to show."""
    header = ["Cell", "n", *(_pool_size(ratio) for ratio in answers.pools[0].ratios)]
    rows = [[*header, "True θ*", "Tuned"] if measure == "excess" else [*header, "Tuned"]]
    for effect in answers.pools:
        others = [effect.true, effect.tuned] if measure == "excess" else [effect.tuned]
        figures = [_small(getattr(cut, measure).value) for cut in effect.pools + others]
        rows.append([str(effect.cell), f"{effect.labels:,}", *figures])
    return rows


def bisection(answers: Answers) -> Rows:
    header = ["Cell", "Halvings", "Slope, exact", "Slope, rough", "Rough / exact excess (90%)"]
    return [header] + [
        [
            str(rate.cell),
            f"{min(rate.bisection_steps)} to {max(rate.bisection_steps)}",
            _number(rate.exact.slope),
            _number(rate.rough.slope),
            _with_interval(rate.rough_over_exact),
        ]
        for rate in answers.rates
        if rate.cell.theory is not None
    ]


def lightgbm(answers: Answers) -> Rows:
    sizes = [f"n = {labels:,}" for labels in answers.comparisons[0].lightgbm.labels]
    return [["Cell", *sizes, "Ratio (90%)"]] + [
        [
            str(comparison.cell),
            *(
                f"{_small(trees.value)} / {_small(local.value)}"
                for trees, local in zip(
                    comparison.lightgbm.excess, comparison.local.excess, strict=True
                )
            ),
            _with_interval(comparison.lightgbm_over_local),
        ]
        for comparison in answers.comparisons
    ]


def show_study(result: StudyResult) -> None:
    links = {"Report": result.report, "Run": result.run_url}
    terminal.show(summarise(result), _sections(result.answers), links)


def _sections(answers: Answers) -> list[Section]:
    compact = [[cell.replace(" = ", "=") for cell in row[:4] + row[5:]] for row in slopes(answers)]
    others = [
        pool_verdict(answers) if answers.pools else "",
        bisection_verdict(answers),
        lightgbm_verdict(answers) if answers.comparisons else "",
    ]
    return [
        Section("Does the slope match?", [verdict(answers)], compact),
        *(Section(f"Across a gap ({cell})", table=rows) for cell, rows in gaps(answers).items()),
        Section("The other questions", others),
    ]


def _pool_size(ratio: float) -> str:
    return "N = n" if ratio == 1 else f"N = {ratio:g}n"


def _span(values: Iterable[float | None]) -> str:
    rising = sorted(value for value in values if value is not None)
    return " to ".join(dict.fromkeys(map(_number, rising[:1] + rising[-1:]))) or "not measured"


def _number(figure: StudyEstimate | float | None) -> str:
    value = figure.value if isinstance(figure, StudyEstimate) else figure
    return _NONE if value is None else f"{value:.2f}".replace("-", "−")


def _small(value: float) -> str:
    return f"{value:.5f}" if value >= 1e-5 else f"{value:.0e}" if value else "0"


def _with_interval(estimate: StudyEstimate | None) -> str:
    if estimate is None:
        return _NONE
    return f"{_number(estimate)} ({_number(estimate.low)}, {_number(estimate.high)})"


def study_files(answers: Answers, settings: StudySettings) -> dict[str, str | bytes]:
    figures = draw_study(answers)
    page = render(
        "study.html",
        title="How fast the excess F-score falls",
        summary=_summary(answers, settings.beta),
        answers=answers,
        settings=settings,
        tables={
            "bisection": bisection,
            "bisection_verdict": bisection_verdict,
            "gaps": gaps,
            "lightgbm": lightgbm,
            "lightgbm_verdict": lightgbm_verdict,
            "pool_verdict": pool_verdict,
            "pools": pools,
            "slopes": slopes,
            "verdict": verdict,
        },
        figures=figures,
        plots=[],
    )
    return report_files(page, figures.values())


def study_summary(result: StudyResult) -> str:
    link = markdown.report_link(result.run_url)
    return markdown.report(summarise(result), _sections(result.answers), links=link)
