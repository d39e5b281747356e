"""Waiting for an export to finish. Half a file reads as well as a whole one."""

import time
from collections.abc import Iterable
from pathlib import Path

from forecasting.data.sources.database import is_database
from forecasting.data.sources.files import BEING_WRITTEN, local_files
from forecasting.errors import InputError

QUIET_SECONDS, MOST_SECONDS = 2.0, 20.0
STALLED_SECONDS = 3_600  # a file that is open, but older than this, is only being looked at


def wait_until_written(addresses: Iterable[str | None]) -> None:
    """Until none of their files on this machine has just changed, or is open for writing."""
    addresses, deadline = [one for one in addresses if one and not is_database(one)], time.monotonic() + MOST_SECONDS
    while busy := _being_written([path for address in addresses for path in local_files(str(address))]):
        if time.monotonic() > deadline:
            raise InputError(f"{busy}: {BEING_WRITTEN}")
        time.sleep(0.2)


def _being_written(paths: list[Path]) -> Path | None:
    ages = {path: abs(time.time() - path.stat().st_mtime) for path in paths if path.is_file()}
    if fresh := [path for path, age in ages.items() if age < QUIET_SECONDS]:
        return fresh[0]
    if not (recent := {str(path.resolve()): path for path, age in ages.items() if age < STALLED_SECONDS}):
        return None
    import psutil  # seldom needed

    opened = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ())
    return next(
        (recent[file.path] for file in opened if file.path in recent and getattr(file, "mode", "r") != "r"), None
    )
