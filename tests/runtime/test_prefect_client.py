import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread, Timer
from uuid import uuid4

import pytest
from prefect.client.schemas.objects import FlowRun
from prefect.context import SyncClientContext
from prefect.exceptions import Abort
from prefect.settings import get_current_settings, temporary_settings

from fbetacut.errors import InputError
from fbetacut.runtime.notifications import give_up_without_prefect
from fbetacut.runtime.prefect_client import check_reachable, limited_waits, limits_environment
from fbetacut.runtime.servers.processes import claim_port


def limits():
    return get_current_settings().api.request_timeout, get_current_settings().client.max_retries


def test_the_limits_last_for_one_run_and_yield_to_the_users():
    before = limits()
    with limited_waits():
        assert limits() == (10, 3) != before
    with temporary_settings({"api.request_timeout": 90}), limited_waits():
        assert limits() == (90, 3)
        assert limits_environment()["PREFECT_API_REQUEST_TIMEOUT"] == "90.0"
    assert limits() == before


def test_a_failure_that_prefect_cannot_store_still_reaches_the_webhook(webhook):
    run, error = FlowRun(flow_id=uuid4(), parameters={"model": "churn"}), InputError("No rows.")
    nowhere = {"api.url": f"http://127.0.0.1:{claim_port()}/api"}
    with temporary_settings(nowhere), pytest.raises(Abort) as raised:
        give_up_without_prefect("score", run, error)
    assert raised.value.__cause__ is error
    assert webhook.texts == ["fbetacut, model churn: score gave up. No rows."]


class NoRuns(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"[]")


def listen(port):
    return HTTPServer(("127.0.0.1", port), NoRuns)


def answer_once(server):
    with server:
        server.timeout = 20
        server.handle_request()


def test_a_restart_of_prefect_is_waited_out_also_after_bad_input(webhook):
    run, port = FlowRun(flow_id=uuid4()), claim_port()
    restarting = {
        "api.url": f"http://127.0.0.1:{port}/api",
        "client.csrf_support_enabled": False,
        "client.server_version_check_enabled": False,
    }
    (before := Thread(target=answer_once, args=[listen(port)])).start()
    with temporary_settings(restarting), limited_waits(), SyncClientContext():
        check_reachable()
        before.join()
        (after := Timer(10, lambda: answer_once(listen(port)))).start()
        try:
            give_up_without_prefect("score", run, InputError("No rows."))
        except Abort:
            pytest.fail("It gave up.")
    after.join()
    assert webhook.texts == []


def test_a_deployed_run_that_gives_up_exits_with_status_1(webhook, monkeypatch):
    program = """
from uuid import uuid4
from prefect.client.schemas.objects import FlowRun
from prefect.engine import handle_engine_signals
from fbetacut.io.faults import prefect_outage
from fbetacut.runtime.notifications import give_up_without_prefect

with handle_engine_signals():
    run = FlowRun(flow_id=uuid4(), deployment_id=uuid4())
    give_up_without_prefect("score", run, prefect_outage("Refused"))
"""
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{claim_port()}/api")
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    [text] = webhook.texts
    assert "score gave up. Prefect at" in text
    assert (ended.returncode, text in ended.stderr) == (1, True)
