"""Reading the source and keeping it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

from forecasting.problem import Problem
from forecasting.settings import Settings
from forecasting.store.dataset import Dataset
from forecasting.store.intake import Intake, keep
from forecasting.store.stock_check import check_stock
from forecasting.task import Task
from tasks.preparing import prepare
from tasks.step import announce, step

_already_read: ContextVar[tuple[Intake, Task] | None] = ContextVar("already_read", default=None)


@dataclass(frozen=True)
class Ingested:
    problem: Task
    dataset: Dataset
    version: str  # of the stored history
    stock_count: dict[str, str] | None


@contextmanager
def already_read(intake: Intake, problem: Task) -> Iterator[None]:
    """Spare a flow that runs in this block from reading inputs that were read to check them."""
    token = _already_read.set((intake, problem))
    try:
        yield
    finally:
        _already_read.reset(token)


@step
def ingest(settings: Settings, scheduled: bool = False) -> Ingested:
    read = partial(prepare, settings, scheduled)
    intake, problem, version = keep(*(_already_read.get() or read()), again=read)
    stock_count = None
    if isinstance(problem, Problem):
        problem, stock_count = check_stock(intake.dataset.published, problem, scheduled)
    announce(f"Read {intake.dataset.name}, stored as {version}")
    for line in problem.summary:
        announce(f"  {line}")
    return Ingested(problem, intake.dataset, version, stock_count)
