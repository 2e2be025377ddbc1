"""Preloaded by a Dask worker. It lists the worker's writes to S3, and can hold it before one.

While `HOLD` holds a number and a pattern, the worker makes only that many writes that match. The
next one waits, and that number is put into `HELD`.
"""

import re
import time
from pathlib import Path

WRITES, HOLD, HELD = "/tmp/writes", "/tmp/hold", "/tmp/held"


def reset(host):
    for file in (WRITES, HOLD, HELD):
        host.file(file).write_text("")


def written_by(host, pattern):
    return [path for path in host.file(WRITES).read_text().split() if re.search(pattern, path)]


def hold(host, allowed, pattern):
    """Returns a way to ask whether it waits there. An earlier hold ends."""
    (draft := host.file("/tmp/draft")).write_text(f"{allowed} {pattern}")
    draft.replace(host.file(HOLD))
    return lambda: host.file(HELD).read_text() == str(allowed)


def release(host):
    host.file(HOLD).write_text("")


def dask_setup(_):
    from fbetacut.io.storage.store import Store

    def write(store, path, content, original=Store.write):
        _wait_if_held(path)
        original(store, path, content)
        with Path(WRITES).open("a") as writes:
            print(path, file=writes)

    Store.write = write


def _wait_if_held(path):
    while hold := Path(HOLD).read_text():
        allowed, pattern = hold.split()
        made = sum(bool(re.search(pattern, each)) for each in Path(WRITES).read_text().split())
        if not re.search(pattern, path) or made < int(allowed):
            return
        Path(HELD).write_text(allowed)
        time.sleep(0.05)
