"""Tell a person, through a Slack-style incoming webhook."""

import html
import os
import time

import httpx

from fbetacut.stores.redaction import redact

_PAUSES = (1, 3, None)
_MAX_LENGTH = 3000


def notify(variable: str, text: str) -> str | None:
    """Post to the address in that environment variable, if it is set. Returns what went wrong.

    The address is itself the secret, so no message may repeat it.
    """
    if not (url := os.environ.get(variable)):
        return None
    # Slack reads <...> as a link or a mention.
    body = {"text": html.escape(redact(text)[:_MAX_LENGTH], quote=False)}
    for pause in _PAUSES:
        try:
            response = httpx.post(url, json=body, timeout=5)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            fault, may_pass = "it is no http address", False
        except httpx.HTTPError as error:
            fault, may_pass = type(error).__name__, True
        else:
            if response.is_success:
                return None
            fault = f"HTTP {response.status_code}"
            may_pass = response.is_server_error or response.status_code == 429
        if pause is None or not may_pass:
            break
        time.sleep(pause)
    return f"The notification was not delivered ({fault}). Check the address in {variable}."
