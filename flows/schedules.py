"""The child of `nightcast serve` that deploys each data set and starts its runs. $NIGHTCAST_PLANS says which."""

import asyncio
import json
import os
from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import get_client, serve
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.states import Scheduled
from prefect.types.entrypoint import EntrypointType

from flows.nightly import ingest_only, nightly
from flows.what_if import what_if
from forecasting.settings import Ingest, Settings
from forecasting.store.attempts import last_attempt
from forecasting.store.intake import find_dataset


def deployments(plan: dict[str, Any]) -> list[Any]:
    """The nightly one first."""
    settings, name = plan["settings"], plan["settings"]["name"]
    source = {key: value for key, value in settings.items() if key in Ingest.model_fields}
    kinds = (
        (nightly, name, {"settings": settings}),
        (nightly, f"{name}-retrain", {"settings": {**settings, "retrain": True}}),
        (nightly, f"{name}-forecast", {"settings": {**settings, "forecast_only": True}}),
        (ingest_only, name, {"settings": source}),
        (what_if, name, {"changes": {"home": settings["home"], "name": name}}),
    )
    schedules = [Cron(plan["cron"], timezone=plan["timezone"]), *[None] * len(kinds)]
    return [
        flow.to_deployment(title, schedule=schedule, parameters=parameters, entrypoint_type=EntrypointType.MODULE_PATH)
        for (flow, title, parameters), schedule in zip(kinds, schedules, strict=False)
    ]


def missed_night(plan: dict[str, Any]) -> datetime | None:
    """The first that was due after the data set's last scheduled run, if that time has passed."""
    last = (last_attempt(find_dataset(Settings(**plan["settings"]))) or {}).get("last_scheduled")
    if last is None:
        return None
    schedule = CronSchedule(cron=plan["cron"], timezone=plan["timezone"])
    (due,) = asyncio.run(schedule.get_dates(1, datetime.fromisoformat(last) + timedelta(seconds=1)))
    return due if due < datetime.now(UTC) else None


def main(plans: list[dict[str, Any]]) -> None:
    served = [deployments(plan) for plan in plans]
    with get_client(sync_client=True) as client:
        for plan, (scheduled, *_) in zip(plans, served, strict=True):
            if due := missed_night(plan):
                state: Any = Scheduled(scheduled_time=due)
                client.create_flow_run_from_deployment(scheduled.apply(), state=state, tags=["auto-scheduled"])
    # One run at a time: each uses every core.
    serve(*(one for group in served for one in group), limit=1, print_starting_message=False)


if __name__ == "__main__":
    main(json.loads(os.environ["NIGHTCAST_PLANS"]))
