"""What all tasks have in common."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar
from uuid import UUID

from prefect import Task, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

P = ParamSpec("P")
R = TypeVar("R")

# The task runs that this process ran, so that it can wait for its own server to record them.
own_task_runs: set[UUID] = set()


def step(function: Callable[P, R]) -> Task[P, R]:
    """A task whose inputs are too large to hash, and whose result stays in memory."""

    @wraps(function)
    def noted(*arguments: P.args, **keywords: P.kwargs) -> R:
        own_task_runs.add(UUID(task_run.id))
        return function(*arguments, **keywords)

    return Task(noted, cache_policy=NO_CACHE, persist_result=False)


def announce(message: str) -> None:
    """Report progress to the run's log in Prefect, and to the terminal if there is one."""
    get_run_logger().info("%s", message)
    logging.getLogger("nightcast").info("%s", message)
