"""Keep empty a field that a person has emptied in the run form.

The form leaves such a field out, and Prefect fills in what a request leaves out from the
deployment. That is right for a program, which sends only what it changes.
"""

import json
import re
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from prefect.server.database import provide_database_interface
from prefect.server.models.deployments import read_deployment
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SUBMIT = re.compile(
    r"/api/deployments/([0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})/create_flow_run"
)
_FROM_THE_UI = (b"sec-fetch-site", b"same-origin")
# What the form itself sends for an emptied box of JSON. Prefect removes that parameter.
_EMPTY = {"__prefect_kind": "json"}


@dataclass(frozen=True)
class KeepEmptiedFields:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        submit = _SUBMIT.fullmatch(scope.get("path", ""))
        if submit and _FROM_THE_UI in scope["headers"]:
            body = await _completed(await Request(scope, receive).body(), UUID(submit[1]))
            receive = _replaying(body, receive)
        await self.app(scope, receive, send)


async def _completed(body: bytes, deployment_id: UUID) -> bytes:
    """A whole form holds the model's name. "Quick run" sends no parameter at all."""
    try:
        request: dict[str, Any] = json.loads(body)
        request["parameters"]["model"]
    except (ValueError, LookupError, TypeError):
        return body
    read: Any = read_deployment  # mypy cannot see through Prefect's decorator
    async with provide_database_interface().session_context() as session:
        deployment = await read(session=session, deployment_id=deployment_id)
        filled = dict.fromkeys(deployment.parameters, _EMPTY) if deployment else {}
    return json.dumps(request | {"parameters": filled | request["parameters"]}).encode()


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
