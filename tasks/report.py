"""Tell what came of a run: in its MLflow report, in Prefect's summary and in its result."""

from prefect.runtime import flow_run

from fbetacut.core.figures import Figures
from fbetacut.io.secrets import redact
from fbetacut.registry.history import HistoryStore
from fbetacut.registry.promotion import Promotion
from fbetacut.registry.run_figures import read_figures, write_figures
from fbetacut.registry.runs import Run
from fbetacut.registry.versions import Registry
from fbetacut.reports.html import report_files
from fbetacut.reports.train import run_report, run_summary
from fbetacut.reports.train_plots import draw_plots
from fbetacut.reports.train_wording import summarise
from fbetacut.runtime.notifications import tell
from fbetacut.runtime.run_page import show_summary
from fbetacut.runtime.step import say, step
from fbetacut.schemas.results.commands import RunResult
from fbetacut.schemas.results.segments import SegmentResult
from fbetacut.schemas.settings.flows import VersionSettings
from fbetacut.tasks.record import NewVersion


@step
def report(run: Run, new: NewVersion, promotion: Promotion, settings: VersionSettings) -> RunResult:
    figures, version = new.result.figures, promotion.version
    if (verdict := promotion.verdict) is None:  # a twin was quicker, or an attempt was cut off
        if (earlier := version.run()).lacks_report():
            said = HistoryStore(Registry(settings.model)).history.last_word(version.number)
            earlier.log_metrics(_fate(promotion))
            as_it_was = {"verdict": "", "grounds": said.reason if said else ""}
            result = _result(earlier, promotion, figures, {}, []).model_copy(update=as_it_was)
            _write_report(earlier, new, result)
        if (stored := read_figures(earlier)) is None:  # else every repeat would train again
            write_figures(earlier, figures)
        return report_unchanged(run, promotion, stored or figures)
    warnings = [str(finding) for finding in new.result.findings]
    result = _result(run, promotion, figures, verdict.metrics() | _fate(promotion), warnings)
    if promotion.refused or result.worse_segments:
        result.warnings += tell(run, settings, summarise(result).text())

    run.log_metrics(_fate(promotion))
    run.tag({"verdict": verdict.outcome})
    run.log_metrics(verdict.metrics())
    _write_report(run, new, result)
    return _announce(result)


def report_unchanged(run: Run, promotion: Promotion, figures: Figures) -> RunResult:
    """The result is that of the earlier run, whose version this one would have repeated."""
    run.rename(f"{flow_run.flow_name} unchanged since v{promotion.version.number}")
    run.tag({"verdict": "unchanged", "reason": promotion.reason})
    earlier = promotion.version.run()
    return _announce(_result(earlier, promotion, figures, earlier.read()[0], []))


def _fate(promotion: Promotion) -> dict[str, float]:
    return {"version": promotion.version.number, "promoted": float(not promotion.refused)}


def _write_report(run: Run, new: NewVersion, result: RunResult) -> None:
    say("Writing the report")
    plots, target = draw_plots(new.result), new.model.roles["target"]
    page = run_report(result, new.result.findings, plots, target=target, classes=new.model.classes)
    run.log_files(report_files(page, plots))
    run.tag({"reported_by": flow_run.id})


def _announce(result: RunResult) -> RunResult:
    show_summary(run_summary(result))
    return result


def _result(
    run: Run,
    promotion: Promotion,
    figures: Figures,
    other_metrics: dict[str, float],
    warnings: list[str],
) -> RunResult:
    measured, own, metrics = figures.measured, figures.own_scores, figures.metrics()
    return RunResult(
        model=promotion.version.model,
        version=promotion.version.number,
        promoted=promotion.promoted,
        refused=promotion.refused,
        verdict=promotion.verdict.outcome if promotion.verdict else "unchanged",
        reason=promotion.reason,
        grounds=promotion.verdict.reason if promotion.verdict else promotion.reason,
        state=promotion.state,
        champion=promotion.champion,
        before=promotion.before,
        threshold=figures.threshold.value,
        expected_fscore=figures.expected.fscore.value,
        fscore=measured.rates.fscore.value if measured else None,
        score_cut=metrics.get("score_cut"),
        score_side=own and ("below" if own.is_low_positive else "above"),
        learner_fscore=metrics.get("learner_measured"),
        segments=[*map(SegmentResult.of, figures.segments.each if figures.segments else [])],
        segment_cost=metrics.get("segment_cost"),
        worse_segments=[*promotion.verdict.worse_segments] if promotion.verdict else [],
        **(figures.weight.metrics() if figures.weight else {}),
        labels=figures.labeled_rows,
        evaluation=measured.method if measured else None,
        not_measured=figures.not_measured,
        metrics=metrics | other_metrics,
        figures=figures,
        warnings=warnings,
        run_id=run.id,
        run_url=run.url,
        runs_url=run.table_url,
        report=run.locate("report.html"),
        tracking_uri=redact(run.client.tracking_uri),
        model_uri=promotion.version.uri,
    )
