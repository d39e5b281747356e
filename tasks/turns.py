"""A run's turn at its data set, and what it clears up of the run before."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from forecasting.store.attempts import RUNNING, attempt, last_attempt, now, turn
from forecasting.store.dataset import Dataset
from tasks.step import announce


@contextmanager
def taking_turn(dataset: Dataset, scheduled: bool) -> Iterator[bool]:
    """Yields whether the run is needed. After downtime, the first of the missed nights does the work of all."""
    with turn(dataset, on_wait=lambda: announce(f"Waiting for another run of {dataset.name}")):
        last: dict[str, Any] = last_attempt(dataset) or {}
        caught_up = last.get("last_scheduled")
        if scheduled and caught_up and flow_run.scheduled_start_time < datetime.fromisoformat(caught_up):
            yield False
            return
        for versions in (dataset.published, dataset.memories):
            versions.clear_drafts()
        # No one else has the turn, so that run was killed.
        if last.get("outcome") == RUNNING and last.get("flow_run") != flow_run.id:
            with suppress(ObjectNotFound), get_client(sync_client=True) as client:
                client.set_flow_run_state(last["flow_run"], Crashed(message="Its process was killed."), force=True)
        with attempt(dataset, flow_run=flow_run.id, last_scheduled=now() if scheduled else caught_up):
            yield True
