"""The night's crew, with each model's training as a task run of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from forecasting.crew import Crew, Job, R
from forecasting.settings import Settings
from forecasting.store.dataset import Dataset
from tasks.step import announce, step


@contextmanager
def crew_for(settings: Settings, dataset: Dataset) -> Iterator[Crew]:
    if settings.dask is None:
        yield _OwnCores()
        return
    from tasks.cluster import connected  # it needs the extra

    with connected(settings, dataset) as crew:
        yield crew


class _OwnCores(Crew):
    def train(self, jobs: dict[str, Job[R]]) -> Iterator[R]:
        return super().train(
            {name: partial(train.with_options(task_run_name=name), name, job) for name, job in jobs.items()}
        )


@step
def train(name: str, job: Job[R]) -> R:
    announce(f"  Training {name}")
    return job()
