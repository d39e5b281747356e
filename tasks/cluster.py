"""An existing Dask cluster as the night's crew. It needs the `dask` extra."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from importlib.metadata import version
from typing import Any

import dask
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect_dask import DaskTaskRunner

from forecasting.crew import Crew, Job, R
from forecasting.data.sources.address import expand, scrub, shown
from forecasting.errors import ServiceError
from forecasting.models.device import choose_device
from forecasting.settings import Settings
from forecasting.store.dataset import Dataset
from forecasting.store.exchange import Exchange, unpacked
from tasks.step import announce, own_task_runs

CONNECT_SECONDS, WORKERLESS_SECONDS, POLL_SECONDS = 20, 120, 5


@contextmanager
def connected(settings: Settings, dataset: Dataset) -> Iterator[Crew]:
    address = shown(settings.dask or "")
    with ExitStack() as held:
        held.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}))
        runner = DaskTaskRunner(address=expand(settings.dask or ""), client_kwargs={"timeout": CONNECT_SECONDS})
        try:
            workers = held.enter_context(runner).client.nthreads()
        except (OSError, ValueError) as error:
            cause = scrub(str(error), settings.dask or "")
            raise ServiceError(f"The Dask scheduler at {address} does not answer: {cause}") from None
        announce(f"Working on the Dask cluster at {address}, which has {len(workers)} workers")
        yield _Cluster(runner, held.enter_context(Exchange.of(dataset)), settings.device)


class _Cluster(Crew):
    """Jobs change nothing, so Dask can give those of a lost worker to another."""

    def __init__(self, runner: DaskTaskRunner, exchange: Exchange, device: str) -> None:
        self.runner, self.exchange, self.device = runner, exchange, device

    def train(self, jobs: dict[str, Job[R]]) -> Iterator[R]:
        for name in jobs:
            announce(f"  Training {name}")
        return self._run(jobs.items(), len(jobs))

    def by_shard(self, stage: str, jobs: Iterable[Job[R]]) -> Iterator[R]:
        ahead = 2 * max(1, sum(self.runner.client.nthreads().values()))
        return self._run(((f"{stage}-{number}", job) for number, job in enumerate(jobs, 1)), ahead)

    def _run(self, jobs: Iterable[tuple[str, Job[R]]], ahead: int) -> Iterator[R]:
        waiting: deque[Any] = deque()
        for name, job in jobs:
            parameters = {"parcel": self.exchange.packed(job), "device": self.device, "release": version("nightcast")}
            waiting.append(copy_context().run(self._submit, name, parameters))
            own_task_runs.add(waiting[-1].task_run_id)
            if len(waiting) > ahead:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _submit(self, name: str, parameters: dict[str, Any]) -> Any:
        TaskRunContext.__var__.set(None)  # type: ignore[arg-type]  # or the calling task's inputs, all the data, go too
        return self.runner.submit(work.with_options(task_run_name=name), parameters)

    def _result(self, future: Any) -> Any:
        idle = 0
        try:
            while idle < WORKERLESS_SECONDS:
                try:
                    parcel = future.result(POLL_SECONDS)
                    break
                except TimeoutError:
                    idle = 0 if self.runner.client.nthreads() else idle + POLL_SECONDS
            else:
                raise TimeoutError(f"it has had no worker for {WORKERLESS_SECONDS} s")
        except Exception as error:
            raise ServiceError(f"The Dask cluster failed: {str(error) or type(error).__name__}") from error
        if isinstance(result := unpacked(parcel), Exception):
            raise result
        return result


@task(cache_policy=NO_CACHE, persist_result=False)
def work(parcel: bytes, device: str, release: str) -> bytes:
    """On a worker. What the job itself raises is handed back, to tell it from the cluster's faults."""
    if version("nightcast") != release:
        raise RuntimeError(f"a worker has Nightcast {version('nightcast')}, and the flow {release}")
    choose_device(device)
    job = unpacked(parcel)
    try:
        return Exchange.returned(job())
    except Exception as error:
        return Exchange.returned(error)
