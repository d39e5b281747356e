"""Reading the source and keeping it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from forecasting.problem import Problem, read_problem
from forecasting.settings import Settings
from forecasting.store.dataset import Dataset, find_dataset
from forecasting.store.history import store_history
from tasks.step import announce, step

_already_read: ContextVar[Problem | None] = ContextVar("already_read", default=None)


@dataclass(frozen=True)
class Ingested:
    problem: Problem
    dataset: Dataset
    version: str  # of the stored history


@contextmanager
def already_read(problem: Problem) -> Iterator[None]:
    """Spare a flow that runs in this block from reading inputs that were read to check them."""
    token = _already_read.set(problem)
    try:
        yield
    finally:
        _already_read.reset(token)


@step
def ingest(settings: Settings) -> Ingested:
    problem = _already_read.get() or read_problem(settings)
    dataset = find_dataset(problem)
    version = store_history(dataset.history, problem)
    announce(f"Read {dataset.name}: {problem.describe()}")
    for note in problem.notes:
        announce(f"  {note}")
    return Ingested(problem, dataset, version)
