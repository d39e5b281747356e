"""The night's crew, with each model's training as a task run of its own."""

from collections.abc import Callable, Iterator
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
        """Prefect keeps a task's inputs. A job is handed over only as it starts, so that its data goes when it ends."""
        waiting = dict(jobs)
        return super().train(
            {
                name: partial(train.with_options(task_run_name=name), name, lambda name: waiting.pop(name))
                for name in jobs
            }
        )


@step
def train(name: str, take: Callable[[str], Job[R]]) -> R:
    announce(f"  Training {name}")
    return take(name)()
