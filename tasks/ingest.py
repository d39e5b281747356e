"""Reading the source and keeping it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date

from forecasting.problem import Problem, read_problem
from forecasting.settings import Settings
from forecasting.store.dataset import Dataset, find_dataset
from forecasting.store.history import store_history
from forecasting.store.stock_check import check_stock
from tasks.step import announce, step

_already_read: ContextVar[Problem | None] = ContextVar("already_read", default=None)


@dataclass(frozen=True)
class Ingested:
    problem: Problem
    dataset: Dataset
    version: str  # of the stored history
    stock_count: dict[str, str] | None


@contextmanager
def already_read(problem: Problem) -> Iterator[None]:
    """Spare a flow that runs in this block from reading inputs that were read to check them."""
    token = _already_read.set(problem)
    try:
        yield
    finally:
        _already_read.reset(token)


@step
def ingest(settings: Settings, scheduled: bool = False) -> Ingested:
    today = date.today() if scheduled and settings.source else None  # the demo is of a fixed season
    problem = _already_read.get() or read_problem(settings, today)
    dataset = find_dataset(problem)
    problem, stock_count = check_stock(dataset.published, problem, scheduled)
    version = store_history(dataset.history, problem)
    announce(f"Read {dataset.name}: {problem.describe()}")
    for note in problem.notes:
        announce(f"  {note}")
    return Ingested(problem, dataset, version, stock_count)
