import logging
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from fbetacut.runtime.servers.processes import claim_port
from fbetacut.runtime.webhook import notify

VARIABLE = "FBETACUT_WEBHOOK_URL"


@pytest.fixture
def waits(monkeypatch):
    clock = SimpleNamespace(sleep=(waits := []).append, time=time.time)
    monkeypatch.setattr("urllib3.util.retry.time", clock)
    return waits


def test_users_text_mentions_nobody_and_leaks_no_password(webhook):
    assert notify(VARIABLE, "<!channel> at postgresql://me:secret@db/x") is None
    assert webhook.texts == ["&lt;!channel&gt; at postgresql://***@db/x"]


def test_only_the_named_variable_is_posted_to(webhook):
    assert notify("FBETACUT_WEBHOOK_OF_NOBODY", "hello") is None
    assert webhook.texts == []


def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(webhook, waits):
    for status, attempts in [(503, 3), (404, 1), (302, 1)]:
        webhook.texts.clear()
        webhook.answers = [(status, {"Location": webhook.url})] * attempts
        assert f"HTTP {status}" in notify(VARIABLE, "hello")
        assert len(webhook.texts) == attempts


def test_retry_after_is_honoured_for_up_to_a_minute(webhook, waits):
    for asked, wait in [("30", 30), ("2.5", 3), ("soon", 1), (formatdate(time.time() + 50), 45)]:
        webhook.answers = [(429, {"Retry-After": asked})]
        assert notify(VARIABLE, "hello") is None
        assert waits.pop() == pytest.approx(wait, abs=5 * (wait == 45))
    webhook.answers = [(429, {"Retry-After": "3600"})]
    assert "over 60 seconds" in notify(VARIABLE, "hello")
    assert (waits, len(webhook.texts)) == ([], 9)


def test_a_long_message_keeps_its_link(webhook):
    link = "http://127.0.0.1:5000/#/experiments/1/runs/abc"
    notify(VARIABLE, f"Refused: {'why ' * 2000}\n{link}")
    [text] = webhook.texts
    assert (text[:12], text[-len(link) - 2 :], len(text)) == ("Refused: why", f"…\n{link}", 3000)


def test_no_message_and_no_log_holds_the_address(webhook, waits, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    webhook.status = 503
    for url in (
        webhook.url,
        f"http://127.0.0.1:{claim_port()}/hooks/a",
        "hooks/a",
        "http://[hooks",
    ):
        monkeypatch.setenv(VARIABLE, url)
        fault = notify(VARIABLE, "hello")
        assert VARIABLE in fault
        assert "hooks" not in fault + caplog.text
