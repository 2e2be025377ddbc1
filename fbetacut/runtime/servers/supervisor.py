"""Run a command for only as long as our standard input stays open.

The pipe closes however the parent ends, even by SIGKILL, so no server is ever orphaned.
Run as a script, it imports nothing but the standard library.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading


def main(grace_seconds: float, command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)

    def signal_group(number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def stop_at_end_of_input() -> None:
        os.read(0, 1)
        signal_group(signal.SIGTERM)
        threading.Event().wait(grace_seconds)
        signal_group(signal.SIGKILL)

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    status = child.wait()
    signal_group(signal.SIGKILL)
    return status


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]), sys.argv[2:]))
