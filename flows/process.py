"""Settings of the interpreter, for processes that are Nightcast's own. The library leaves its caller's alone."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def tune_process() -> None:
    # A training thread asks for the interpreter hundreds of times a step, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0002)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For large imports, which make millions of objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
