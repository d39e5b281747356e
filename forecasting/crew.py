"""Who does a night's independent pieces of work: this machine's cores, or a cluster's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event
from typing import TypeVar

from threadpoolctl import threadpool_limits

R = TypeVar("R")
Job = Callable[[], R]  # a `partial` of a module's function, so that it can travel
MOST_THREADS = 6  # more would mostly wait for the interpreter

_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


class Crew:
    """Results come in the order of the jobs, and do not depend on who did them."""

    def train(self, jobs: dict[str, Job[R]]) -> Iterator[R]:
        """By the name of the model."""
        return side_by_side(jobs.values(), ahead=len(jobs))

    def by_shard(self, stage: str, jobs: Iterable[Job[R]]) -> Iterator[R]:
        return side_by_side(jobs)


LOCAL = Crew()


def side_by_side(jobs: Iterable[Job[R]], ahead: int = 0) -> Iterator[R]:
    """A job on each core. For matrices this small, that is far quicker than every core on one job.

    Only a few jobs, or `ahead`, are taken before their results are, which bounds the memory.
    """
    abandoned, waiting = Event(), deque[Future[R]]()

    def watched(job: Job[R]) -> R:
        _abandoned.set((*_abandoned.get(), abandoned))
        return job()

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads()) as pool:
        try:
            for job in jobs:
                waiting.append(pool.submit(copy_context().run, watched, job))
                if len(waiting) > max(ahead, 2 * threads()):
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long jobs, since Ctrl-C reaches only the thread that waits for them."""
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


def attempt(job: Job[R]) -> R | str:
    """The result, or why there is none. One model's failure, whatever it is, must not cost the night its orders."""
    try:
        return job()
    except Exception as error:
        return reason_of(error)


def reason_of(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")[:300] or type(error).__name__


@cache
def threads() -> int:
    from joblib import cpu_count  # it knows of containers' quotas

    return min(cpu_count(), MOST_THREADS)
