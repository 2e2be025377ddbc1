"""The pool check, for the rows that `score` is given."""

import shlex
from dataclasses import replace

from fbetacut.core.base.findings import Finding
from fbetacut.core.judging.batch import SMALL_BATCH, judge_batch
from fbetacut.core.judging.profile import Profile
from fbetacut.errors import InputError
from fbetacut.schemas.pool_check import with_remedy
from fbetacut.schemas.settings import ScoreSettings
from fbetacut.stores.dossier import Dossier
from fbetacut.stores.registry import Version
from fbetacut.stores.runs import Run
from fbetacut.stores.saved_model import SavedModel
from fbetacut.stores.work.decided import Decided
from fbetacut.stores.work.source import Source
from fbetacut.tasks.notifying import tell
from fbetacut.tasks.step import say_findings, step


@step
def check_batch(
    run: Run,
    source: Source,
    decided: Decided,
    version: Version,
    model: SavedModel,
    settings: ScoreSettings,
) -> list[Finding]:
    """Before anything is spent or written. The flow's hook tells the webhook of a refusal."""
    if not (glimpse := decided.tally.glimpse):
        return []
    try:
        before = Dossier.of(version)
    except InputError as error:  # scoring needs the model alone
        say_findings(found := [Finding("warning", f"The rows were not checked. {error}")])
        return found
    batch, threshold = Profile.of(glimpse, model.rule.eta.contract), model.rule.threshold
    findings, broken = judge_batch(
        batch, before.training, before.pool, threshold, settings.pool_check.limits()
    )
    findings = with_remedy(findings)
    grave = " ".join(finding.message for finding in findings if finding.severity == "error")
    if broken:
        flags = " ".join(f"--allow-change {shlex.quote(name)}" for name in broken)
        raise InputError(
            f"{source.name}: the rows look broken, so none was flagged. {grave} On the command "
            f"line, that is {flags}."
        )
    warnings = [replace(f, severity="warning") if f.severity == "error" else f for f in findings]
    say_findings(warnings)
    if grave and batch.rows < SMALL_BATCH:
        faults = tell(run, settings, f"The scored rows look broken, but may just be few. {grave}")
        warnings += [Finding("warning", fault) for fault in faults]
    return warnings
