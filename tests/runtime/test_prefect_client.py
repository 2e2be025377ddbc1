from uuid import uuid4

import pytest
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import Abort
from prefect.settings import get_current_settings, temporary_settings

from fbetacut.errors import InputError
from fbetacut.runtime.notifications import give_up_without_prefect
from fbetacut.runtime.prefect_client import limited_waits, limits_environment
from fbetacut.runtime.servers.processes import claim_port


def limits():
    return get_current_settings().api.request_timeout, get_current_settings().client.max_retries


def test_the_limits_last_for_one_run_and_yield_to_the_users():
    before = limits()
    with limited_waits():
        assert limits() == (15, 2) != before
    with temporary_settings({"api.request_timeout": 90}), limited_waits():
        assert limits() == (90, 2)
        assert limits_environment()["PREFECT_API_REQUEST_TIMEOUT"] == "90.0"
    assert limits() == before


def test_a_failure_that_prefect_cannot_store_still_reaches_the_webhook(webhook):
    run, error = FlowRun(flow_id=uuid4(), parameters={"model": "churn"}), InputError("No rows.")
    nowhere = {"api.url": f"http://127.0.0.1:{claim_port()}/api"}
    with temporary_settings(nowhere), pytest.raises(Abort) as raised:
        give_up_without_prefect("score", run, error)
    assert raised.value.__cause__ is error
    assert webhook.texts == ["fbetacut, model churn: score gave up. No rows."]
