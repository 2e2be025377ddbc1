from fbetacut.stores.webhook import notify

VARIABLE = "FBETACUT_WEBHOOK_URL"


def test_users_text_mentions_nobody_and_leaks_no_password(webhook):
    assert notify(VARIABLE, "<!channel> at postgresql://me:secret@db/x") is None
    assert webhook.texts == ["&lt;!channel&gt; at postgresql://***@db/x"]


def test_without_an_address_nothing_is_sent():
    assert notify(VARIABLE, "hello") is None


def test_a_passing_fault_is_retried_and_no_message_holds_the_address(webhook, monkeypatch):
    monkeypatch.setattr("fbetacut.stores.webhook._PAUSES", (0, 0, None))
    for webhook.status, attempts in [(503, 3), (404, 1)]:
        webhook.texts.clear()
        fault = notify(VARIABLE, "hello")
        assert len(webhook.texts) == attempts
        assert f"HTTP {webhook.status}" in fault
        assert "hooks" not in fault
