"""Reading the source, checking it and keeping it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import pandas as pd

from forecasting.problem import Problem
from forecasting.settings import Ingest, Settings
from forecasting.store.attempts import held_champion
from forecasting.store.dataset import Dataset
from forecasting.store.intake import Intake, keep
from forecasting.store.memory import read_memory
from forecasting.store.stock_check import check_stock
from forecasting.task import Task
from forecasting.upkeep.memory import Memory
from forecasting.upkeep.tonight import Tonight
from tasks.preparing import add_source, prepare
from tasks.step import announce, step

_already_read: ContextVar[list[tuple[Intake, Task]] | None] = ContextVar("already_read", default=None)


@dataclass(frozen=True)
class Ingested:
    tonight: Tonight
    dataset: Dataset
    version: str  # of the stored history
    stock_counts: pd.DataFrame | None = None
    max_age: int | None = None
    last_run: str | None = None  # that had published by then

    @property
    def problem(self) -> Task:
        return self.tonight.problem


@contextmanager
def already_read(prepared: list[tuple[Intake, Task]]) -> Iterator[None]:
    """Spare a flow that runs in this block from reading inputs that were read to check them.

    It takes them out of the list, so that the rows are not held once they are stored.
    """
    token = _already_read.set(prepared)
    try:
        yield
    finally:
        _already_read.reset(token)


@step
def ingest(settings: Settings, scheduled: bool = False) -> Ingested:
    """Data that fails a check is not stored."""

    def checked(intake: Intake, problem: Task) -> tuple[Intake, Ingested]:
        dataset, stock_counts, is_dated = intake.dataset, None, scheduled and intake.source is not None
        if isinstance(problem, Problem):
            problem, stock_counts = check_stock(dataset.published, problem, scheduled)
        tonight = Tonight(problem, _remembered(dataset), held_champion(dataset))
        tonight.check_data(settings.today(), is_dated)
        return intake, Ingested(
            tonight, dataset, "", stock_counts, tonight.max_age(is_dated), dataset.published.current
        )

    prepared = _already_read.get()
    first = checked(*(prepared.pop() if prepared else prepare(settings, scheduled)))
    _, ingested, version = keep(*first, again=lambda: checked(*prepare(settings, scheduled)))
    announce(f"Read {ingested.dataset.name}, stored as {version}")
    for line in (*ingested.problem.summary, *ingested.tonight.notes):
        announce(f"  {line}")
    return replace(ingested, version=version)


@step
def ingest_alone(settings: Ingest) -> str:
    intake, version = add_source(settings)
    for line in (*intake.history.heading, *intake.history.notes, f"The history of {intake.dataset.name} is {version}."):
        announce(line)
    return version


def _remembered(dataset: Dataset) -> Memory | None:
    """What the latest publication's night left. It can all be learnt again, so damage costs only time."""
    if (run := dataset.published.current) is None:
        return None
    try:
        return read_memory(dataset.memories.root / run)
    except Exception as error:
        announce(f"The stored models cannot be read, and are trained afresh: {error}")
        return None
