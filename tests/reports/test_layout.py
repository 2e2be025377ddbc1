"""Every report in a real browser: on a phone, in MLflow's frame and on a desk."""

import datetime as dt

import pytest

from fbetacut.core.features.labels import Classes
from fbetacut.core.settings import Learning
from fbetacut.core.theory import answers
from fbetacut.reports import audit, backtest, study
from fbetacut.reports.model_page import model_page
from fbetacut.reports.page_needs import Facts
from fbetacut.reports.page_notes import failure_notes, notes_of
from fbetacut.reports.summaries import summary_of
from fbetacut.reports.train import run_report
from fbetacut.schemas.results.commands import StatusResult, VersionStatus
from fbetacut.schemas.settings.study import StudySettings
from fbetacut.tasks.study import plan_study
from tests.core.audit.test_audit import judged
from tests.core.backtest.test_backtest import history, replay
from tests.reports.results import audited, backtested, ran, scored
from tests.reports.test_uncertainty import result_of

LONG = "a_name_without_a_space" * 4
# A table that scrolls within the page would hide its figures just as well.
STICKING_OUT = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    return [...document.body.querySelectorAll("*:not(svg *)")]
        .filter(e => e.getBoundingClientRect().right > innerWidth
            || (e.clientWidth && e.scrollWidth > e.clientWidth + 1))
        .map(e => e.outerHTML.slice(0, 200));
}"""


@pytest.fixture
def reports():
    run = ran(result_of(Learning()).figures, model=LONG)
    rows = judged(days=2, shift=-2)
    alarm, review = audited(rows.assign(segment=rows["flag"].map({0: LONG, 1: "b"})))
    small = {"sizes": [64, 128], "repeats": 2}
    asked = StudySettings(cells=["1,1,1"], **small, pool_question=small, skip=["lightgbm"])
    trials = (t for cell in plan_study.fn(asked) for batch in cell for t in batch.run())
    found = answers.summarise(answers.as_table(trials), asked.parsed_cells)
    return {
        "train": run_report(run, [], [], target=LONG, classes=Classes("yes", "no")),
        "audit": audit.audit_files(alarm, review)["report.html"],
        "backtest": backtest.backtest_files(backtested(replay(history(periods=4))))["report.html"],
        "study": study.study_files(found, asked)["report.html"],
        "model": model_page(facts(alarm)),
    }


def facts(alarm):
    notes = failure_notes("score", LONG) | notes_of("audit", alarm, summary_of(alarm))
    notes = notes_of("score", scored(), summary_of(scored())) | notes
    figures = dict.fromkeys(["threshold", "beta", "expected_fscore", "fscore"], 0.5)
    created = dt.datetime.now(dt.UTC)
    version = VersionStatus(
        version=1, state="champion", reason="", created=created, run_id="", flow="train", **figures
    )
    status = StatusResult(
        model=LONG, champion=1, pinned=False, versions=[version], history=[], other_models=[]
    )
    return Facts(status, {key: note.model_dump_json() for key, note in notes.items()})


def test_nothing_sticks_out_and_the_answer_comes_first(page, reports):
    for name, report in reports.items():
        page.set_content(report)
        for width in (1280, 700, 390):
            page.set_viewport_size({"width": width, "height": 844})
            assert page.evaluate(STICKING_OUT) == [], (name, width)
        assert page.locator("table").count()
        assert page.locator(".answer").first.bounding_box()["y"] < 400, name
        assert bool(page.get_by_role("alert").count()) == (name in ("audit", "model"))
