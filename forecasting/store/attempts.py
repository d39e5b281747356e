"""Whose turn it is to run a data set, how the last attempt ended, and whether a rollback holds its champion."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from filelock import FileLock, Timeout

from forecasting.store.dataset import Dataset
from forecasting.store.versions import read_json, replace_json

FORMAT = 1
ATTEMPT, HOLD = "attempt.json", "hold.json"
RUNNING, FAILED, FINISHED, KILLED = "running", "failed", "finished", "killed"


@contextmanager
def turn(dataset: Dataset, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """One run or rollback of a data set at a time. The system lets go of the lock if the process dies."""
    dataset.upkeep.mkdir(parents=True, exist_ok=True)
    lock = FileLock(dataset.upkeep / "run.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def attempt(dataset: Dataset, **facts: Any) -> Iterator[None]:
    """Within a turn."""
    record = {"format_version": FORMAT, "started": now(), **facts}
    replace_json(dataset.upkeep / ATTEMPT, {**record, "outcome": RUNNING})
    try:
        yield
    except BaseException as error:
        with suppress(OSError):  # on a full disk it stays "running", and so shows as killed
            replace_json(dataset.upkeep / ATTEMPT, {**record, "outcome": FAILED, "error": str(error) or repr(error)})
        raise
    replace_json(dataset.upkeep / ATTEMPT, {**record, "outcome": FINISHED})


def last_attempt(dataset: Dataset) -> dict[str, Any] | None:
    """One that is said to be running, while no one has the turn, was killed."""
    record = read_json(dataset.upkeep / ATTEMPT, FORMAT)
    if record and record["outcome"] == RUNNING:
        with suppress(Timeout), FileLock(dataset.upkeep / "run.lock", timeout=0):
            record = read_json(dataset.upkeep / ATTEMPT, FORMAT) or record
            return {**record, "outcome": KILLED} if record["outcome"] == RUNNING else record
    return record


def held_champion(dataset: Dataset) -> str | None:
    return (read_json(dataset.upkeep / HOLD, FORMAT) or {}).get("champion")


def hold_champion(dataset: Dataset, champion: str | None) -> None:
    replace_json(dataset.upkeep / HOLD, {"format_version": FORMAT, "champion": champion, "since": now()})


def home_id(dataset: Dataset) -> str:
    """Tells this data set's runs from those of its namesakes in other homes, on a shared MLflow server."""
    if not (path := dataset.upkeep / "id.json").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_json(path, {"format_version": FORMAT, "id": secrets.token_hex(8)})
    return str((read_json(path, FORMAT) or {})["id"])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
