"""`nightcast status` and `nightcast rollback`."""

from datetime import UTC, date, datetime
from typing import Any

from flows.screen import echo
from forecasting.data.settings import local_time
from forecasting.errors import InputError, ServiceError
from forecasting.settings import Place
from forecasting.store.attempts import FAILED, KILLED, RUNNING, held_champion, hold_champion, last_attempt, turn
from forecasting.store.dataset import Dataset, existing_dataset, names_in, open_home
from forecasting.store.records import read_record


def show_status(place: Place) -> bool:
    """Whether all is well."""
    home = open_home(place)
    names = sorted({*names_in(home, "published"), *(folder.name for folder in home.glob("upkeep/*"))})
    if not names or (place.name and place.name not in names):
        raise InputError(f"{home}: there is no data set {place.name or ''} here. It has: {', '.join(names) or 'none'}.")
    is_well = True
    for name in [place.name] if place.name else names:
        lines, faults = _describe(Dataset(home, name))
        echo(f"{name}: {'NEEDS ATTENTION' if faults else 'ok'}")
        echo("\n".join(f"  {line}" for line in (*lines, *(f"Problem: {fault}" for fault in faults))))
        is_well &= not faults
    return is_well


def _describe(dataset: Dataset) -> tuple[list[str], list[str]]:
    record, last = read_record(dataset.published), last_attempt(dataset) or {}
    lines, faults = [], []
    if last.get("outcome") == RUNNING:
        lines.append(f"Running since {last['started']}")
    if last.get("outcome") in (FAILED, KILLED):
        faults.append(
            f"the run of {last['started']} {'failed: ' + last['error'] if 'error' in last else 'was killed.'}"
        )
    if record is None:
        return lines, faults or ["nothing is published yet."]

    days = (datetime.now(UTC) - datetime.fromisoformat(record["created"])).days
    end = record.get("data_end") or record["periods"]["test"][1]
    today = local_time(record.get("settings", {}).get("timezone")).date()
    age, live = (today - date.fromisoformat(end)).days, record.get("live")
    held = ", held by a rollback until `nightcast rollback --release`" * bool(held_champion(dataset))
    lines += [
        f"Last success: {record['created']} ({days} days ago), run {record['run']}",
        f"Data: to {end}, {age:,} days old",
        f"Champion: {record['champion']}, version {record.get('model_version')}{held}",
        f"Live accuracy: {_accuracy(live) if live else 'no outcome has come in yet'}",
    ]
    if record.get("predecessor"):
        lines.append(f"The champion before it last published in run {record['predecessor']}")
    if (most := record.get("max_age")) and age > most:
        faults.append(f"the published data is {age:,} days old, and {most} are allowed.")
    if record.get("drift"):
        faults.append(f"{record['drift']}.")
    return lines, faults


def _accuracy(live: dict[str, Any]) -> str:
    return f"WQL {live['live_wql']:.3f}, bias {live['live_bias']:+.1%}, {live['live_coverage_80']:.0%} in the 80% band"


def roll_back(place: Place, run: str | None, release: bool) -> None:
    dataset = existing_dataset(place, "published")
    with turn(dataset, on_wait=lambda: echo(f"Waiting for a run of {dataset.name}")):
        if release:
            hold_champion(dataset, None)
            return echo(f"Challengers may take over {dataset.name} again.")
        run, runs = run or (read_record(dataset.published) or {}).get("previous"), dataset.published.names()
        if run not in runs or not (record := read_record(dataset.published, run)):
            what = f"publication {run}" if run else "earlier publication"
            raise InputError(f"{dataset.name} has no {what}. It has: {', '.join(runs)}.")
        hold_champion(dataset, record["champion"])
        dataset.published.point_to(run)
        echo(
            f"The latest of {dataset.name} is now run {run}, published {record['created']}. Its orders are that old.\n"
            f"{record['champion']} stays champion until `nightcast rollback --release`."
        )
        from tasks.mlflow_store import open_experiment  # slow to import
        from tasks.registry import crown

        try:
            return crown(open_experiment(dataset.home, dataset.name)[0], dataset.name, record)
        except ServiceError as error:
            raise ServiceError(
                f"{error} Its alias moves in the next run, or with `nightcast rollback {run}`."
            ) from None
