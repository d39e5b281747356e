"""`python -m flows.tether COMMAND...` runs a command that goes, with all its children, when the parent does."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

GRACE_SECONDS = 10

if __name__ == "__main__":
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, start_new_session=True)
    ended = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ended.set())

    def end_after(wait: Callable[[], object]) -> None:
        wait()
        ended.set()

    # Reading ends when the parent closes the pipe, or dies in any way.
    for wait in (lambda: os.read(0, 1), child.wait):
        threading.Thread(target=end_after, args=[wait], daemon=True).start()
    ended.wait()
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(child.pid, signal.SIGTERM)
        child.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    sys.exit(child.wait() and 1)
