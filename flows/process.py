"""Settings of the interpreter, for processes that are Nightcast's own. The library leaves its caller's alone."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, ARENA_MAX = -1, -3, -8  # mallopt's


def tune_process() -> None:
    # A training thread asks for the interpreter hundreds of times a step, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0002)
    if _has_glibc():
        # Or each thread would keep the most memory that it ever needed, and small arrays be mapped afresh.
        for option, value in ((ARENA_MAX, 1), (MMAP_THRESHOLD, 2**25), (TRIM_THRESHOLD, 2**27)):
            ctypes.CDLL(None).mallopt(option, value)


def release_memory() -> None:
    """What one stage has freed lies in pieces, which the next could not all use."""
    gc.collect()
    if _has_glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For large imports, which make millions of objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
