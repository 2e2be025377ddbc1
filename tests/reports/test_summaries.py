"""The counts that a report opens with are those of the rows."""

import re
from dataclasses import replace

import pytest

from fbetacut.reports import html, markdown
from fbetacut.reports.audit import outcomes
from fbetacut.reports.backtest_wording import changes
from fbetacut.reports.summaries import summary_of
from fbetacut.reports.summary import Step, Summary
from tests.core.audit.test_audit import judged
from tests.core.audit.test_audit_evidence import with_complaints
from tests.core.backtest.test_backtest import history, replay
from tests.reports.results import audited, backtested


def counts(rows):
    flags, labels = rows["flag"] == 1, rows["label"] == 1
    return (flags & labels).sum(), flags.sum(), (labels & ~flags).sum(), labels.sum()


def test_an_alarm_counts_the_alerts_of_its_own_period():
    rows = judged(days=3)
    last = rows["day"] == 2
    rows.loc[last, "label"] = rows["label"][last].to_numpy()[::-1]
    summary = summary_of(audited(rows)[0])
    right, alerts, missed, positives = counts(rows[last])
    assert (summary.tone, summary.headline) == (
        "alarm",
        "Alarm: shop did worse than forecast in d02.",
    )
    assert summary.lines[0].startswith(f"{right} of {alerts} alerts were right (precision")
    assert summary.lines[1].startswith(f"{missed} of {positives} positives were missed")
    assert summary.steps[0].deployment == "train/shop"
    assert summary_of(audited(rows[~last])[0]).tone == "good"


def test_complaints_are_not_counted_as_all_that_was_missed():
    result, _ = audited(rows := with_complaints(judged()))
    summary = summary_of(result)
    assert "{} of {} alerts were right".format(*counts(rows)) in summary.text()
    assert (summary.tone, "missed" in summary.text()) == ("attention", False)
    assert outcomes(result.periods, "period", result)[1][2] == ""
    assert "--purpose measure" in summary.steps[0].command


def test_a_backtest_offers_only_lines_that_change_the_job():
    policies = replay(history(periods=4))
    kept = backtested(policies)
    assert (summary_of(kept).headline.split(":")[0], changes(kept)) == ("Keep the job as it is", "")
    flagged = policies["default"].flagged
    assert f"raised {flagged:,.0f} alerts a period" in summary_of(kept).text()

    frozen = replace(policies["frozen"], is_clearly_better=True)
    changed = backtested(policies | {"frozen": frozen})
    assert changes(changed) == "schedule: null\n"
    assert "Put the lines below into the job file" in summary_of(changed).text()


@pytest.mark.parametrize("show", [html.summary, markdown.summary])
def test_users_text_stays_text(show):
    text = "<img src=x> `<b>` [a](b) `fbetacut <i>`"
    shown = show(Summary("alarm", text, [text], [Step(text, "fbetacut unpin")]))
    assert shown.count("img src=x") == 3
    assert not re.search(r"<img|<i>|<b>(?!Next)", shown)
