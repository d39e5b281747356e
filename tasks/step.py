"""What all tasks have in common."""

import logging
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE

P = ParamSpec("P")
R = TypeVar("R")

# The task runs that this process finished, so that it can wait for its own server to record them.
finished_task_runs: set[UUID] = set()


def step(function: Callable[P, R]) -> Task[P, R]:
    """A task whose inputs are too large to hash, and whose result stays in memory."""

    def note(task: Any, task_run: Any, state: Any) -> None:
        finished_task_runs.add(task_run.id)

    return Task(function, cache_policy=NO_CACHE, persist_result=False, on_completion=[note], on_failure=[note])


def announce(message: str) -> None:
    """Report progress to the run's log in Prefect, and to the terminal if there is one."""
    get_run_logger().info("%s", message)
    logging.getLogger("nightcast").info("%s", message)
