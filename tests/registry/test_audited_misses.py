from dataclasses import replace

from fbetacut.registry.audited_misses import audited_misses, keep_misses
from fbetacut.registry.connection import connect
from fbetacut.registry.runs import Run
from tests.core.audit.test_audit import FORECASTER, judged


def test_the_latest_finished_audit_of_each_period_counts(model):
    outcome, _ = FORECASTER.assess(judged())

    def audit(fscores, beta=1, by="day", status="FINISHED"):
        run = Run.start(f"{model} audits", "audit", {}, {"model": model})
        periods = {
            name: replace(outcome, fscore=fscore, expected_fscore=0.5, fscore_sd=0.03)
            for name, fscore in fscores.items()
        }
        keep_misses(run, periods, beta, by)
        run.end(status)

    assert audited_misses(model, 1) == []
    assert connect().get_experiment_by_name(f"{model} audits") is None
    audit({"w1": 0.9}, by="week")
    audit({"d2": 0.4, "d3": 0.4, "d4": 0.4})
    audit({"d1": 0.7, "d3": None, "d4": 0.55})
    audit({"d5": 0.1}, status="FAILED")
    audit({"d6": 0.2}, beta=2)
    assert audited_misses(model, 1.0) == [(0.2, 0.03), (-0.1, 0.03), (0.05, 0.03)]
    assert audited_misses(model, 2) == [(-0.3, 0.03)]
