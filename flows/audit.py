from fbetacut.runtime.declare import settings_flow
from fbetacut.runtime.tracking import tracked_run
from fbetacut.schemas.results.audit import AuditResult
from fbetacut.schemas.settings.labels import AuditSettings
from fbetacut.tasks.audit import (
    compare_with_forecast,
    load_decisions,
    load_labels,
    match_labels,
    raise_alarm,
    report_audit,
)


@settings_flow
def audit(settings: AuditSettings) -> AuditResult:
    """Join late labels to the recorded decisions, and see whether the forecast was right."""
    with tracked_run(settings, f"{settings.model} audits") as run:
        trail = load_decisions(settings)
        labels, on_labels = load_labels(run, trail, settings)
        joined, on_match = match_labels(trail, labels, settings)
        review = compare_with_forecast(joined, trail, settings)
        retraining, on_alarm = raise_alarm(run, review, trail, settings)
        findings = on_labels + on_match + on_alarm
        return report_audit(run, review, retraining, findings, trail, settings)
