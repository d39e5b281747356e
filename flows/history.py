"""The commands that look at a source, or at the stored history. They need no service."""

from pathlib import Path

from flows.screen import echo
from forecasting.data.sources.address import expand
from forecasting.errors import InputError
from forecasting.kinds import look_at
from forecasting.settings import Ingest, Place
from forecasting.store.dataset import existing_dataset
from forecasting.store.history import read_state, restore
from forecasting.store.tables import write_csv
from tasks.preparing import add_source, fetch_tickers, wait_for_files


def show_reading(settings: Ingest, out: str | None) -> None:
    if not (settings.source or settings.tickers):
        raise InputError("Give a SOURCE to inspect.")
    path = (
        None if out is None else _checked_output(Path(out), Path(expand(settings.source)) if settings.source else None)
    )
    wait_for_files(settings)
    sales = look_at(settings, fetch_tickers(settings))
    _print(sales.heading, sales.notes)
    for objection in sales.objections:
        echo(f"\nA run would stop. {objection}")
    if path:
        table = sales.clean_table()
        write_csv(table, path) if path.suffix.lower() == ".csv" else table.to_parquet(path, index=False)
        echo(f"\nClean table: {path}, {len(table):,} rows")


def store_source(settings: Ingest) -> None:
    intake, version = add_source(settings)
    _print(intake.history.heading, intake.history.notes)
    echo(f"\nThe history of {intake.dataset.name} is {'now' if intake.is_new else 'still'} {version}.")


def list_states(place: Place) -> None:
    history = existing_dataset(place, "history").history
    for version in history.names():
        try:
            line = state.describe() if (state := read_state(history, version)) else version
        except InputError as error:
            line = f"{version}  {error}"
        echo(f"{'*' if version == history.current else ' '} {line}")


def restore_state(place: Place, version: str | None) -> None:
    dataset = existing_dataset(place, "history")
    state = restore(dataset.history, version)
    echo(f"The history of {dataset.name} is now {state.describe()}")
    echo(f"What is published has not changed. To publish from this state: nightcast run --name {dataset.name}")


def _print(heading: list[str], notes: list[str]) -> None:
    echo("\n".join([*heading, *(f"- {note}" for note in notes)]))


def _checked_output(path: Path, source: Path | None) -> Path:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out {path}: give a name that ends in .parquet or .csv.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"--out {path}: there is no folder {path.parent}.")
    if source and (path.resolve().is_relative_to(source.resolve()) or path.absolute().match(str(source.absolute()))):
        raise InputError(f"--out {path}: that would overwrite the source, or become a part of it.")
    return path
